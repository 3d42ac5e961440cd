package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Whatever a journal holds, damage is kept, and what is read survives a rewrite.
// A line that starts with "+" is given its right checksum.
func FuzzJournal(f *testing.F) {
	const entry = `+{"id":1,"since":"2026-01-02T03:04:05Z","node":"n","notifier":["file[\\xff]"],"target":["r[a]","run","log[b]"],"action":"write"}`
	for _, seed := range []string{
		"", "converge pending 1\n" + entry + "\n", "converge pending 1\n" + entry + "\n" + `+{"id":1,"done":true}` + "\n0000",
		"converge pending 2\n", "\x00\x00\n+null\n+{}\n" + entry,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if record, signed := strings.CutPrefix(line, "+"); signed {
				lines[i] = checksum([]byte(record)) + " " + record
			}
		}
		dir, saved := t.TempDir(), strings.Join(lines, "\n")
		path := filepath.Join(dir, "pending")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		first, err := OpenJournal(dir, false)
		if err == nil && first.Damage != nil {
			path = first.Damage.Kept
		}
		if kept, _ := os.ReadFile(path); string(kept) != saved {
			t.Fatalf("error %v, and %s holds %q", err, path, kept)
		}
		if err != nil {
			return
		}
		if _, err := first.Hold([]Notification{{Notifier: "file[new]", Target: "log[new]"}}); err != nil {
			t.Fatal(err)
		}
		want := notificationsOf(first)
		if err := first.Close(); err != nil {
			t.Fatal(err)
		}
		second, err := OpenJournal(dir, true)
		if err != nil || second.Damage != nil {
			t.Fatalf("the journal cannot be read again: %v", err)
		}
		if diff := cmp.Diff(want, notificationsOf(second)); diff != "" {
			t.Errorf("the entries (-before +after):\n%s", diff)
		}
	})
}

func notificationsOf(j *Journal) map[Notification]bool {
	all := map[Notification]bool{}
	for _, entry := range j.Entries() {
		all[entry.Notification] = true
	}
	return all
}
