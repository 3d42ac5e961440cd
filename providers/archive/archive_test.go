package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/archive"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pack makes a tar of "file", "dir/", "symlink -> target", "hard => target" and
// "device!", which no tar program would agree to write.
func pack(t testing.TB, entries ...string) []byte {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, entry := range entries {
		header := &tar.Header{Name: entry, Mode: 0o6777, Uid: 4242}
		if name, target, ok := strings.Cut(entry, " -> "); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(entry, " => "); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else if strings.HasSuffix(entry, "!") {
			header.Typeflag = tar.TypeChar
		}
		must(t, writer.WriteHeader(header))
	}
	must(t, writer.Close())
	return data.Bytes()
}

func zipped(t testing.TB, name string, mode fs.FileMode, content string) []byte {
	var data bytes.Buffer
	writer, header := zip.NewWriter(&data), &zip.FileHeader{Name: name}
	header.SetMode(mode)
	file, err := writer.CreateHeader(header)
	must(t, err)
	_, err = file.Write([]byte(content))
	must(t, err)
	must(t, writer.Close())
	return data.Bytes()
}

func gzipped(t testing.TB, plain []byte) []byte {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	_, err := writer.Write(plain)
	must(t, err)
	must(t, writer.Close())
	return data.Bytes()
}

func TestList(t *testing.T) {
	got, err := archive.Archive{Content: host.Bytes(pack(t, "top", "./a/f", "x/a/", "x/a/l -> ../b", "x/b => ./a/f")), Strip: 1}.List(t.Context())
	must(t, err)
	want := []archive.Entry{
		{Name: "a", Kind: host.Directory, Perm: 0o755},
		{Name: "a/f", Kind: host.Regular, Perm: 0o755},
		{Name: "a/l", Kind: host.Symlink, Perm: 0o755, Target: "../b"},
		{Name: "b", Kind: host.Regular, Perm: 0o755, Target: "a/f"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func refused(t testing.TB) map[string]struct {
	data []byte
	want string
} {
	var huge bytes.Buffer
	must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 40}))
	badSum := gzipped(t, pack(t, "f"))
	badSum[len(badSum)-5]++
	return map[string]struct {
		data []byte
		want string
	}{
		"absolute name":           {pack(t, "/f"), "leads outside"},
		"dot dot":                 {pack(t, "a/../../f"), "leads outside"},
		"absolute link":           {pack(t, "l -> /absent"), "may lead outside"},
		"link upwards":            {pack(t, "a/l -> ../../outside"), "may lead outside"},
		"link by way of a link":   {pack(t, "here -> .", "l -> here/.."), "may lead outside"},
		"file through a link":     {pack(t, "d/", "l -> d", "l/f"), "where the archive has a symbolic link"},
		"hard link upwards":       {pack(t, "h => ../outside/victim"), "not an earlier file"},
		"hard link to a stranger": {pack(t, "h => old"), "not an earlier file"},
		"hard link to a link":     {pack(t, "a/l -> ../f", "h => a/l"), "not an earlier file"},
		"device":                  {pack(t, "null!"), "it is a device"},
		"zip dot dot":             {zipped(t, "../f", 0o644, ""), "leads outside"},
		"zip link":                {zipped(t, "l", fs.ModeSymlink, ".."), "may lead outside"},
		"zip checksum":            {bytes.Replace(zipped(t, "f", 0o644, "good"), []byte("good"), []byte("evil"), 1), "checksum"},
		"gzip checksum":           {badSum, "checksum"},
		"cut between entries":     {pack(t, "a", "b")[:512], "unexpected EOF"},
		"bomb":                    {gzipped(t, huge.Bytes()), "past the limit"},
		"long name":               {pack(t, strings.Repeat("a/", 3000)), "too long"},
		"no entries":              {pack(t), "nothing is left"},
		"web page":                {[]byte(strings.Repeat("<html>", 100)), "not a zip or a tar"},
		"empty file":              {nil, "not a zip or a tar"},
	}
}

func TestListRefuses(t *testing.T) {
	for name, test := range refused(t) {
		if _, err := (archive.Archive{Content: host.Bytes(test.data)}).List(t.Context()); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

type unobserved struct{}

func (unobserved) Progress(int)  {}
func (unobserved) Output(string) {}
func (unobserved) Note(string)   {}

// FuzzExtract extracts into a destination that already has links to outside.
func FuzzExtract(f *testing.F) {
	for _, test := range refused(f) {
		f.Add(test.data)
	}
	for _, entries := range [][]string{{"out/victim"}, {"out/"}, {"out/new"}, {"soft"}, {"hard"}, {"sub/up/l -> ../outside"}, {"f", "hard => f", "f => f"}} {
		f.Add(pack(f, entries...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		base, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		dest, victim := base+"/dest", base+"/outside/victim"
		must(t, os.MkdirAll(dest+"/sub", 0o755))
		must(t, os.Mkdir(base+"/outside", 0o755))
		must(t, os.WriteFile(victim, []byte("safe"), 0o600))
		must(t, os.Symlink("../outside", dest+"/out"))
		must(t, os.Symlink(victim, dest+"/soft"))
		must(t, os.Symlink("..", dest+"/sub/up"))
		must(t, os.Link(victim, dest+"/hard"))

		machine := host.New(base, t.TempDir())
		_ = archive.Archive{Content: host.Bytes(data)}.Extract(t.Context(), machine.Writer(unobserved{}, true), archive.Extraction{Destination: dest})
		must(t, machine.Close())

		around, err := filepath.Glob(base + "/*")
		must(t, err)
		outside, err := filepath.Glob(base + "/outside/*")
		must(t, err)
		info, err := os.Stat(victim)
		must(t, err)
		if len(around) != 2 || len(outside) != 1 || info.Size() != 4 || info.Mode() != 0o600 {
			t.Errorf("the extraction reached outside: %v, %v, %v", around, outside, fs.FormatFileInfo(info))
		}
		if target, err := filepath.EvalSymlinks(dest + "/l"); err == nil && target == base+"/outside" {
			t.Error("the extraction made a link to outside")
		}
	})
}
