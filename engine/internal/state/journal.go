package state

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Notification is one that a change calls for.
type Notification struct {
	// Node and Site, the absolute path of the site file, say which run made it.
	Node, Site       string
	Notifier, Target Path
	Action, Timing   string
}

// Entry is a notification in the journal.
type Entry struct {
	Notification
	ID    int
	Since time.Time
	// holds counts the changes that wait for it.
	holds int
}

// journalRecord adds an entry or, if Done is set, removes it.
type journalRecord struct {
	ID       int        `json:"id"`
	Done     bool       `json:"done,omitempty"`
	Since    time.Time  `json:"since,omitzero"`
	Node     verbatim   `json:"node,omitempty"`
	Site     verbatim   `json:"site,omitempty"`
	Notifier []verbatim `json:"notifier,omitempty"`
	Target   []verbatim `json:"target,omitempty"`
	Action   string     `json:"action,omitempty"`
	Timing   string     `json:"timing,omitempty"`
}

func convertAll[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}

func (e *Entry) record() journalRecord {
	return journalRecord{
		ID: e.ID, Since: e.Since, Node: verbatim(e.Node), Site: verbatim(e.Site), Action: e.Action, Timing: e.Timing,
		Notifier: convertAll[verbatim](e.Notifier.Parts()), Target: convertAll[verbatim](e.Target.Parts()),
	}
}

func (r journalRecord) entry() *Entry {
	return &Entry{ID: r.ID, Since: r.Since, holds: 1, Notification: Notification{
		Node: string(r.Node), Site: string(r.Site), Action: r.Action, Timing: r.Timing,
		Notifier: NewPath(convertAll[string](r.Notifier)), Target: NewPath(convertAll[string](r.Target)),
	}}
}

// Journal is the notifications that have not been delivered yet.
type Journal struct {
	// Damage is set if part of the file could not be read.
	Damage *DamageError

	log      log[journalRecord]
	readOnly bool
	entries  map[Notification]*Entry
	// waiting counts the entries of each target, and inside those of the targets
	// inside each custom resource.
	waiting, inside map[Path]int
	lastID          int
	// synced is set once this run has made the file durable. A killed run may
	// have written entries without doing so.
	synced bool
	// untidy is set if the file has records that no longer matter.
	untidy bool
}

// DamageError describes a journal with lines that cannot be read.
type DamageError struct {
	Path, Kept string
	Lines      []int
	// Harmless is set if only the last line is unfinished. A power cut leaves
	// that before the change that it was for.
	Harmless bool
}

func (e *DamageError) Error() string {
	text := fmt.Sprintf("the journal %s is damaged at line %d", e.Path, e.Lines[0])
	if len(e.Lines) > 1 {
		text += fmt.Sprintf(" and %d more", len(e.Lines)-1)
	}
	if !e.Harmless {
		text += ", so a notification may be lost: check whether a service needs a restart"
	}
	if e.Kept != "" {
		text += "; the file is kept as " + e.Kept
	}
	return text
}

// OpenJournal reads the journal of a state directory, whose lock the caller
// holds. A damaged file is copied aside, and what can be read of it is used. If
// readOnly is set, nothing is ever written.
func OpenJournal(dir string, readOnly bool) (*Journal, error) {
	j := &Journal{
		log: log[journalRecord]{path: filepath.Join(dir, "pending")}, readOnly: readOnly,
		entries: map[Notification]*Entry{}, waiting: map[Path]int{}, inside: map[Path]int{},
	}
	records, lost, err := j.log.read()
	if err != nil {
		return nil, fmt.Errorf("read the pending notifications: %w", err)
	}
	byID := map[int]*Entry{}
	for _, record := range records {
		if j.lastID = max(j.lastID, record.ID); record.Done {
			delete(byID, record.ID)
			j.untidy = true
		} else {
			byID[record.ID] = record.entry()
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		if entry := byID[id]; j.entries[entry.Notification] == nil {
			j.add(entry)
		}
	}
	if j.untidy = j.untidy || len(records) == 0 && exists(j.log.path); !readOnly {
		j.log.sweep()
	}
	if lost.lines != nil {
		j.Damage = &DamageError{Path: j.log.path, Lines: lost.lines, Harmless: lost.torn}
		err = j.setAside()
	}
	return j, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (j *Journal) setAside() error {
	if j.readOnly {
		return nil
	}
	j.Damage.Kept = j.log.path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000Z")
	err := os.Link(j.log.path, j.Damage.Kept)
	if err == nil {
		err = j.rewrite()
	}
	if err != nil {
		return fmt.Errorf("set aside the damaged journal: %w", err)
	}
	return nil
}

func (j *Journal) add(entry *Entry) {
	j.entries[entry.Notification] = entry
	j.count(entry.Target, 1)
}

func (j *Journal) count(target Path, more int) {
	j.waiting[target] += more
	for _, parent := range target.Parents() {
		j.inside[parent] += more
	}
}

// Entries returns the entries, oldest first.
func (j *Journal) Entries() []*Entry {
	return slices.SortedFunc(maps.Values(j.entries), func(a, b *Entry) int { return cmp.Compare(a.ID, b.ID) })
}

// Len returns the number of entries.
func (j *Journal) Len() int { return len(j.entries) }

// Awaits reports whether any entry is for this target.
func (j *Journal) Awaits(target Path) bool { return j.waiting[target] > 0 }

// AwaitsInside reports whether any entry is for a target inside this resource.
func (j *Journal) AwaitsInside(parent Path) bool { return j.inside[parent] > 0 }

// Hold puts notifications on disk, and returns an entry for each. Every entry
// stays until each Hold of it has had its [Journal.Release].
func (j *Journal) Hold(notifications []Notification) ([]*Entry, error) {
	held := make([]*Entry, len(notifications))
	var records []journalRecord
	for i, n := range notifications {
		if j.entries[n] == nil {
			j.lastID++
			j.add(&Entry{Notification: n, ID: j.lastID, Since: time.Now().UTC().Truncate(time.Second)})
			records = append(records, j.entries[n].record())
		}
		held[i] = j.entries[n]
		held[i].holds++
	}
	if records == nil && j.synced || j.readOnly {
		return held, nil
	}
	if err := j.log.append(true, records...); err != nil {
		j.forget(held)
		return nil, fmt.Errorf("nothing was changed, because its notifications cannot be recorded: %w", err)
	}
	j.synced = true
	return held, nil
}

func (j *Journal) forget(held []*Entry) (done []journalRecord) {
	for _, entry := range held {
		if entry.holds--; entry.holds == 0 {
			delete(j.entries, entry.Notification)
			j.count(entry.Target, -1)
			j.untidy = true
			done = append(done, journalRecord{ID: entry.ID, Done: true})
		}
	}
	return done
}

// Release gives up holds. If that does not reach the disk, the notifications
// are sent once more, which is allowed.
func (j *Journal) Release(held []*Entry) {
	if done := j.forget(held); done != nil && !j.readOnly {
		_ = j.log.append(false, done...) // Close tries again, and reports.
	}
}

func (j *Journal) rewrite() error {
	var records []journalRecord
	for _, entry := range j.Entries() {
		records = append(records, entry.record())
	}
	return j.log.replace(records)
}

// Close leaves only the entries on disk, or no file if there are none.
func (j *Journal) Close() (err error) {
	switch j.log.close(); {
	case j.readOnly || !j.untidy:
	case len(j.entries) > 0:
		err = j.rewrite()
	case exists(j.log.path):
		if err = os.Remove(j.log.path); err == nil {
			err = syncDir(filepath.Dir(j.log.path))
		}
	}
	if err != nil {
		return fmt.Errorf("update the pending notifications: %w", err)
	}
	return nil
}
