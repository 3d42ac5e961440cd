package download_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/download"
)

// mirror answers by path, and logs the paths that it is asked for.
type mirror struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.asked = append(m.asked, r.URL.Path[1:])
		first := len(m.asked) == 1
		m.mu.Unlock()
		switch path := r.URL.Path[1:]; {
		case path == "missing":
			w.WriteHeader(http.StatusNotFound)
		case path == "busy", path == "busy-once" && first:
			w.WriteHeader(http.StatusServiceUnavailable)
		case path == "short", path == "short-once" && first:
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "other")
		case path == "stalls":
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case path == "silent":
			<-r.Context().Done()
		case path == "unasked-304":
			w.WriteHeader(http.StatusNotModified)
		case path == "loop":
			http.Redirect(w, r, "/loop?token=hunter2", http.StatusFound)
		case path == "bad-redirect":
			w.Header().Set("Location", "/%zz?token=hunter2")
			w.WriteHeader(http.StatusFound)
		default:
			_, _ = io.WriteString(w, "content")
		}
	}))
	t.Cleanup(m.Close)
	return m
}

func fetch(t *testing.T, request download.Request, addresses ...string) (content string, err error) {
	t.Helper()
	for _, address := range addresses {
		source, err := download.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		request.Sources = append(request.Sources, source)
	}
	_, err = download.Fetch(t.Context(), host.New("/", t.TempDir()).Reader(), request, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err == nil {
			content = string(data)
		}
		return err
	})
	return content, err
}

func TestMirrorsAndRetries(t *testing.T) {
	tests := []struct{ sources, asked, failure string }{
		{"good missing", "good", ""},
		{"missing good", "missing good", ""},
		{"busy good", "busy good", ""},
		{"short good", "short good", ""},
		{"busy-once", "busy-once busy-once", ""},
		{"short-once", "short-once short-once", ""},
		{"missing", "missing", "404 Not Found"},
		{"missing busy", "missing busy busy busy", "503 Service Unavailable"},
		{"short", "short short short", "broke off after 5 bytes"},
		{"unasked-304", "unasked-304", "304"},
		{"bad-redirect", "bad-redirect", "invalid URL"},
		{"loop", strings.Repeat("loop ", 10) + "loop", "more than 10 times"},
	}
	for _, test := range tests {
		t.Run(test.sources, func(t *testing.T) {
			m := newMirror(t)
			var addresses []string
			for path := range strings.FieldsSeq(test.sources) {
				addresses = append(addresses, strings.Replace(m.URL, "//", "//hunter2:hunter2@", 1)+"/"+path+"?token=hunter2")
			}
			content, err := fetch(t, download.Request{Retries: 2}, addresses...)
			if diff := cmp.Diff(test.asked, strings.Join(m.asked, " ")); diff != "" {
				t.Error(diff)
			}
			if test.failure == "" && (err != nil || content != "content") {
				t.Errorf("got %q, %v", content, err)
			}
			if text := fmt.Sprint(err); !strings.Contains(text, test.failure) || strings.Contains(text, "hunter2") {
				t.Errorf("got the error %v, want %q and no credential", err, test.failure)
			}
		})
	}
}

func TestStall(t *testing.T) {
	for _, path := range []string{"/silent", "/stalls"} {
		_, err := fetch(t, download.Request{Stall: 50 * time.Millisecond}, newMirror(t).URL+path)
		if !strings.Contains(fmt.Sprint(err), "sent nothing for 50ms") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestCompressedContentIsKept(t *testing.T) {
	var packed bytes.Buffer
	if err := gzip.NewWriter(&packed).Close(); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(packed.Bytes())
	}))
	defer server.Close()
	if content, err := fetch(t, download.Request{}, server.URL); err != nil || content != packed.String() {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestRedirects(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, "token="+r.Header.Get("X-Token")+r.Referer())
	})
	plain, other, secure := httptest.NewServer(echo), httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer plain.Close()
	defer other.Close()
	defer secure.Close()
	for address, want := range map[string]string{
		plain.URL + "?to=/":              "token=t",
		plain.URL + "?to=" + other.URL:   "token=",
		plain.URL + "?to=" + secure.URL:  "token=",
		secure.URL + "?to=" + plain.URL:  "download " + secure.URL + ": refusing the insecure redirect to " + plain.URL,
		plain.URL + "?to=file:///absent": "download " + plain.URL + ": refusing the insecure redirect to file:///absent",
	} {
		got, err := fetch(t, download.Request{Insecure: true, Headers: map[string]string{"x-token": "t"}}, address)
		if err != nil {
			got = err.Error()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", address, diff)
		}
	}
}

// net/http reads the proxy variables once, so this runs in a process of its own.
func TestProxyVariables(t *testing.T) {
	if address := os.Getenv("PROXIED_URL"); address != "" {
		if content, err := fetch(t, download.Request{}, address); err != nil || content != "content" {
			t.Fatalf("got %q, %v", content, err)
		}
		return
	}
	proxy, origin := newMirror(t), newMirror(t)
	child := exec.Command(os.Args[0], "-test.run=^TestProxyVariables$")
	// 0.0.0.0 is this machine, by an address that is not exempt from proxies.
	child.Env = []string{"http_proxy=" + proxy.URL, "PROXIED_URL=" + strings.Replace(origin.URL, "127.0.0.1", "0.0.0.0", 1) + "/good"}
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	proxy.Close()
	if diff := cmp.Diff([]string{"good"}, proxy.asked); diff != "" {
		t.Error(diff)
	}
}

func TestBytesHasALimit(t *testing.T) {
	h, address := host.New("/", t.TempDir()).Reader(), newMirror(t).URL+"/good"
	if data, err := download.Bytes(t.Context(), h, address, 7); err != nil || string(data) != "content" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := download.Bytes(t.Context(), h, address, 6); !errors.Is(err, host.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"https://u:p@h/a?k=v#f", "file:///a b", "file://h/a", "ftp://h", "http://u:p/w@h", "http:x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if source, err := download.Parse(address); err == nil && strings.ContainsAny(source.String(), "?#\n") {
			t.Errorf("%q is shown as %q", address, source)
		}
	})
}
