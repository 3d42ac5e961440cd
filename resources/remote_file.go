package resources

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/download"
)

func remoteFileType() *resource.Type {
	return resource.Define[remoteFile]("remote_file",
		"Manages a file that is downloaded. With a checksum, a file that matches needs no network; without one, every run asks the server.",
		fileActions()...,
	).WithExample(`
remote_file "/var/cache/app-1.4.2.tar.gz" {
  source = [
    "https://downloads.example.com/app-1.4.2.tar.gz",
    "https://mirror.example.org/app-1.4.2.tar.gz",
  ]
  checksum = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
}`)
}

type remoteFile struct {
	managedFile
	Source          []downloadURL     `attr:"source,required=create|create_if_missing|touch" doc:"An https, http or file URL, or a list of mirrors to try in order."`
	Headers         map[string]string `attr:"headers,concealed" doc:"Request headers. They go to every mirror, and not to another host that one redirects to."`
	UseETag         bool              `attr:"use_etag" default:"true" doc:"Send the ETag of the last download, so that the server can answer that nothing changed."`
	UseLastModified bool              `attr:"use_last_modified" default:"true" doc:"Send the time of the last download's content, if there is no ETag to send."`
	CAFile          resource.Path     `attr:"ca_file" doc:"PEM file of certificates to trust besides the system's."`
	SSLVerifyMode   string            `attr:"ssl_verify_mode" default:"verify_peer" enum:"verify_peer,verify_none" doc:"Whether the server's certificate is checked."`
	RetryCount      int               `attr:"http_retry_count" default:"5" doc:"How many more times to try the mirrors after a failure that may pass, such as a broken connection or status 503."`
	RetryDelay      time.Duration     `attr:"http_retry_delay" default:"250ms" doc:"Wait before the first retry. It doubles each time, up to a minute."`
	Timeout         time.Duration     `attr:"timeout" default:"5m" doc:"How long the server may send nothing. A slow download has no limit."`
	ShowProgress    bool              `attr:"show_progress" doc:"Report the percent done, if the server states the size."`
}

type downloadURL struct{ download.Source }

func (*downloadURL) TypeName() string { return "string" }

func (u *downloadURL) Decode(value any) error { return decodeText(value, &u.Source, download.Parse) }

// downloadRecord is the version of the last download to a path.
type downloadRecord struct {
	download.Version
	// SHA256 tells whether the file is still what was downloaded.
	SHA256 string `json:"sha256"`
}

const downloadRecords = "remote_file"

func (r *remoteFile) Validate() error {
	var errs []error
	if r.Source != nil && len(r.Source) == 0 {
		errs = append(errs, resource.Invalid("source", "it names no URL"))
	}
	if r.RetryCount < 0 {
		errs = append(errs, resource.Invalid("http_retry_count", "it cannot be negative"))
	}
	for name, value := range r.Headers {
		// An error at the property would show its line, and a token in it.
		errs = append(errs, download.CheckHeader(name, value))
	}
	return errors.Join(errs...)
}

func (r *remoteFile) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	f := r.file(p, nil)
	f.Fetch = r.fetch
	if f.Checksum == "" && len(r.Source) > 0 && p.Action() != "delete" {
		// A local source that cannot be read fails, or gives way, in fetch.
		if path, local := r.Source[0].LocalPath(); local {
			sum, _ := fileDigest(h, path)
			f.Checksum = resource.Checksum(sum)
		}
	}
	return planFile(ctx, p, f)
}

// fileDigest returns the SHA-256 of a regular file, or nothing with an error.
func fileDigest(h *host.Reader, path string) (string, error) {
	info, err := h.Stat(path)
	if err != nil {
		return "", err
	}
	sum, err := h.Content(info).SHA256()
	if err != nil {
		return "", err
	}
	return sum, nil
}

func (r *remoteFile) fetch(ctx context.Context, w *host.Writer, store func(io.Reader) error) error {
	h, request := w.Reader(), r.request(w)
	if r.Checksum != "" { // The file is known to be wrong, whatever the server thinks.
		_, err := download.Fetch(ctx, h, request, store)
		return err
	}
	path := h.Abs(string(r.Path))
	last, found, err := host.LoadRecord[downloadRecord](h, downloadRecords, path)
	if err != nil {
		return err
	}
	if found {
		if sum, _ := fileDigest(h, path); sum == last.SHA256 {
			request.Known = r.allowed(last.Version)
		}
	}
	now := last
	version, err := download.Fetch(ctx, h, request, func(body io.Reader) error {
		hash := sha256.New()
		err := store(io.TeeReader(body, hash))
		now.SHA256 = hex.EncodeToString(hash.Sum(nil))
		return err
	})
	if now.Version = version; now != last && (err == nil || errors.Is(err, host.ErrUnchanged)) {
		if err := host.SaveRecord(w, downloadRecords, path, now); err != nil {
			return err
		}
	}
	return err
}

// allowed returns version without the validators that are turned off.
func (r *remoteFile) allowed(version download.Version) download.Version {
	if !r.UseETag {
		version.ETag = ""
	}
	if !r.UseLastModified {
		version.LastModified = ""
	}
	return version
}

func (r *remoteFile) request(w *host.Writer) download.Request {
	request := download.Request{
		Headers: r.Headers, CAFile: string(r.CAFile), Insecure: r.SSLVerifyMode == "verify_none",
		Retries: r.RetryCount, RetryDelay: r.RetryDelay, Stall: r.Timeout,
	}
	for _, source := range r.Source {
		request.Sources = append(request.Sources, source.Source)
	}
	if r.ShowProgress {
		request.Progress = w.Progress
	}
	return request
}
