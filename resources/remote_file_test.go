package resources_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/events"
	"github.com/converge/converge/resources"
)

// downloadServer serves one file, with the validator that the path names.
type downloadServer struct {
	*httptest.Server
	mu       sync.Mutex
	content  string
	modified time.Time
	statuses []int
}

func newDownloadServer(t *testing.T, content string, start func(*httptest.Server)) *downloadServer {
	d := &downloadServer{content: content, modified: time.Unix(1e9, 0)}
	d.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		answer, modified := httptest.NewRecorder(), time.Time{}
		switch r.URL.Path {
		case "/etag":
			answer.Header().Set("ETag", `"`+sha256Of(d.content)+`"`)
		case "/modified":
			modified = d.modified
		case "/short":
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, d.content)
			return
		}
		http.ServeContent(answer, r, "", modified, strings.NewReader(d.content))
		d.statuses = append(d.statuses, answer.Code)
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	d.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(d.Server)
	t.Cleanup(d.Close)
	return d
}

func (d *downloadServer) publish(content string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.content, d.modified = content, d.modified.Add(time.Hour)
}

func (d *downloadServer) wantStatuses(t *testing.T, want ...int) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if diff := cmp.Diff(want, d.statuses); diff != "" {
		t.Error(diff)
	}
}

func sha256Of(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// siteOf returns a site of built-in types, whose text is formatted.
func siteOf(t *testing.T, format string, args ...any) *resourcetest.Site {
	t.Helper()
	return resourcetest.NewSite(t, resources.Builtin(), resourcetest.Files{"site.hcl": fmt.Sprintf(format, args...)})
}

func neverShows(t *testing.T, result resourcetest.Result, secret string) {
	t.Helper()
	if text := result.Text() + fmt.Sprint(result.Err); strings.Contains(text, secret) {
		t.Errorf("the output shows %q:\n%s", secret, text)
	}
}

func TestRemoteFileSuite(t *testing.T) {
	plain := newDownloadServer(t, "new", (*httptest.Server).Start)
	secure := newDownloadServer(t, "new", (*httptest.Server).StartTLS)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	checksum := fmt.Sprintf("\nchecksum = %q", sha256Of("new"))
	for name, properties := range map[string]string{
		"http":        fmt.Sprintf("source = %q", plain.URL) + checksum,
		"mirrors":     fmt.Sprintf(`source = ["file://$DIR/absent", "%s/short", %[1]q]`, plain.URL) + checksum,
		"ca_file":     fmt.Sprintf("source = %q\nca_file = \"ca.pem\"", secure.URL) + checksum,
		"verify_none": fmt.Sprintf("source = %q\nssl_verify_mode = \"verify_none\"", secure.URL) + checksum,
		"file":        `source = "file://$DIR/origin"`,
	} {
		t.Run(name, func(t *testing.T) {
			resourcetest.Run(t, resources.Builtin(), resourcetest.Case{
				Site:   "remote_file \"f\" {\nmode = \"0640\"\n" + properties + "\n}",
				Files:  resourcetest.Files{"origin": "new", "ca.pem": string(certificate)},
				Check:  `test "$(cat f)" = new; test "$(find f -perm 640)"`,
				Drifts: []string{"printf old >f", "chmod 600 f", "rm f"},
			})
		})
	}
	// Each is one of three downloads: neither why-run nor a match asks.
	secure.wantStatuses(t, slices.Repeat([]int{200}, 6)...)
}

func TestRemoteFileAsksConditionally(t *testing.T) {
	for _, test := range []struct {
		path, property string
		unchanged      int
	}{
		{"/etag", "", 304},
		{"/modified", "", 304},
		{"/etag", "use_etag = false", 200},
		{"/modified", "use_last_modified = false", 200},
		{"/neither", "", 200},
	} {
		server := newDownloadServer(t, "one", (*httptest.Server).Start)
		s := siteOf(t, `remote_file "f" {
			source = %q
			%s
			notifies "run" { resource = "execute[echo >>notified]" }
		}
		execute "echo >>notified" { action = "nothing" }`, server.URL+test.path, test.property)
		s.Apply().OK()
		s.WhyRun().OK().Says("only trying can tell")
		s.Apply().Unchanged()
		s.Write("f", "two")
		s.Apply().OK()
		server.publish("new")
		s.Apply().OK()
		s.Apply().Unchanged()
		server.wantStatuses(t, 200, test.unchanged, 200, 200, test.unchanged)
		if diff := cmp.Diff("new\n\n\n", s.Read("f")+s.Read("notified")); diff != "" {
			t.Errorf("%v: %s", test, diff)
		}
	}
}

func TestRemoteFileFailureLeavesTheOldFile(t *testing.T) {
	plain := newDownloadServer(t, "new", (*httptest.Server).Start)
	secure := newDownloadServer(t, "new", (*httptest.Server).StartTLS)
	for _, test := range []struct{ source, property, want string }{
		{plain.URL + "/short", "", "broke off"},
		{plain.URL + "/", `checksum = "` + sha256Of("other") + `"`, "not the declared"},
		{plain.URL + "/", `verify = "json"`, "not valid json"},
		{secure.URL + "/", "", "certificate"},
		{secure.URL + "/", `ca_file = "f"`, "no PEM certificate"},
		{plain.URL + "/short", `headers = { X-Key = "hunter2" }`, "broke off"},
		{plain.URL + "/", `headers = { X-Key = "hunter2\nX-Other: 1" }`, "line break"},
		{plain.URL + "/%zz", "", "not a valid URL"},
	} {
		s := siteOf(t, "remote_file \"f\" {\nhttp_retry_delay = 0\nsource = %q\n%s\n}",
			strings.Replace(test.source, "//", "//me:hunter2@", 1)+"?key=hunter2", test.property)
		s.Write("f", "old")
		neverShows(t, s.Apply().Fails(test.want), "hunter2")
		if diff := cmp.Diff("f\nsite.hcl\nold", s.Sh("ls -A; cat f")); diff != "" {
			t.Errorf("%v: %s", test, diff)
		}
	}
}

func TestRemoteFileReportsProgress(t *testing.T) {
	server := newDownloadServer(t, strings.Repeat("x", 1<<20), (*httptest.Server).Start)
	var percents []int
	for _, e := range siteOf(t, "remote_file \"f\" {\nsource = %q\nshow_progress = true\n}", server.URL).Apply().OK().Events {
		if e.Kind == events.ResourceUpdateProgress {
			percents = append(percents, e.Progress)
		}
	}
	if len(percents) < 2 || !slices.IsSorted(percents) || slices.Max(percents) != 100 {
		t.Errorf("got %v", percents)
	}
}

func TestTransferAndEditingExamples(t *testing.T) {
	for _, kind := range resources.Builtin() {
		if slices.Contains([]string{"remote_file", "remote_directory", "archive_file", "git", "line", "managed_block"}, kind.Name) {
			resourcetest.CompileExample(t, resources.Builtin(), kind, resourcetest.Files{"files/conf.d/a": ""})
		}
	}
}
