package format_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/events"
	"github.com/converge/converge/events/format"
)

// withoutAssets empties the style sheet and the script. The rest of a page is
// also XML, which has a strict parser.
func withoutAssets(page string) string {
	page = regexp.MustCompile(`(?s)<style>.*?</style>|sha256-[^']*`).ReplaceAllString(page, "")
	return regexp.MustCompile(`(?s)<script>.*?</script>`).ReplaceAllString(page, "")
}

// elements returns the names of those in a document, which must be well formed.
func elements(t *testing.T, document string) (names []string) {
	t.Helper()
	if document != format.Printable(document) {
		t.Errorf("unprintable characters in %q", document)
	}
	for decoder := xml.NewDecoder(strings.NewReader(withoutAssets(document))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return names
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, document)
		}
		if start, ok := token.(xml.StartElement); ok {
			names = append(names, start.Name.Local)
		}
	}
}

func TestGoldenDocuments(t *testing.T) {
	runs := sampleRuns()
	runs["hostile"] = hostileRun(hostile + hostileMarkup)
	for name, r := range runs {
		for formatter, extension := range map[string]string{"junit": ".xml", "html": ".html"} {
			document := render(t, formatter, format.Options{Color: true}, r.timed())
			elements(t, document)
			checkGolden(t, name+extension, withoutAssets(document))
		}
	}
}

func FuzzDocuments(f *testing.F) {
	f.Add(hostile+hostileMarkup, uint8(0))
	f.Add("", uint8(4))
	f.Fuzz(func(t *testing.T, text string, lost uint8) {
		// A stream may lack any of its events.
		r := hostileRun(text).timed()
		if int(lost) < len(r) {
			r = slices.Delete(r, int(lost), int(lost)+1)
		}
		for name, known := range map[string]string{
			"junit": "testsuites testsuite testcase failure skipped system-out",
			"html": "html head meta title body article header nav section h1 h2 h3 p pre code div span a b i small " +
				"details summary form input select option button output",
		} {
			for _, element := range elements(t, render(t, name, format.Options{}, r)) {
				if !slices.Contains(strings.Fields(known), element) {
					t.Errorf("%s has the element %s", name, element)
				}
			}
		}
	})
}

func TestHTMLIsSelfContained(t *testing.T) {
	page := render(t, "html", format.Options{}, slices.Concat(successfulRun(), largeRun(1200, func(int) events.Event { return upToDate() })).timed())
	if outside := regexp.MustCompile(`https?:|src=|url\(|@import|href="[^#]`).FindString(page); outside != "" {
		t.Errorf("the page has %q", outside)
	}
	digest := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<script>(.*)</script>`).FindStringSubmatch(page)[1]))
	if !strings.Contains(html.UnescapeString(page), "'sha256-"+base64.StdEncoding.EncodeToString(digest[:])) {
		t.Error("the page's policy forbids its script")
	}
	for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1) {
		if count := strings.Count(page, ` id="`+link[1]+`"`); count != 1 {
			t.Errorf("%s has %d targets", link[0], count)
		}
	}
	if !strings.Contains(page, "<summary>1200 up to date</summary>") || strings.Count(page, "<noscript>") != 2 {
		t.Error("what is up to date is not folded, or its later rows are not packed")
	}
	elements(t, page)
}

func TestJUnitFailsWhenTheRunDoes(t *testing.T) {
	failure := events.Event{Kind: events.ResourceFailed, Error: "no"}
	completed := run{{Kind: events.RunCompleted}}
	for name, test := range map[string]struct {
		run  run
		want []string
	}{
		"nothing to do":    {started(false, 0).then(completed...), nil},
		"ignored":          {successfulRun(), nil},
		"inner, retried":   {slices.Concat(action("a", "app[x]", "run", action("a", "execute[y]", "run", failure).then(updated())...), completed), nil},
		"compile":          {failedCompile(), []string{"run"}},
		"interrupted":      {quiet(1).then(events.Event{Kind: events.RunFailed}), []string{"run"}},
		"cut short":        {action("a", "execute[y]", "run"), []string{"run"}},
		"the same, failed": {slices.Concat(quiet(1), action("base", "file[same]", "create", failure)), []string{"file[same] create (2)"}},
	} {
		var report struct {
			Failures int `xml:"failures,attr"`
			Tests    int `xml:"tests,attr"`
			Cases    []struct {
				Name    string    `xml:"name,attr"`
				Failure *struct{} `xml:"failure"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal([]byte(render(t, "junit", format.Options{}, test.run)), &report); err != nil {
			t.Fatal(err)
		}
		var failed []string
		for _, c := range report.Cases {
			if c.Failure != nil {
				failed = append(failed, c.Name)
			}
		}
		if diff := cmp.Diff(test.want, failed); diff != "" || report.Failures != len(failed) || report.Tests != len(report.Cases) {
			t.Errorf("%s: %+v\n%s", name, report, diff)
		}
	}
}
