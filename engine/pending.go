package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/converge/converge/engine/internal/state"
	"github.com/converge/converge/events"
)

// PendingNotification is one that a run recorded and has not delivered.
type PendingNotification struct {
	ID    int       `json:"id"`
	Since time.Time `json:"since"`
	// Node and Site, the path of the site file, say which run recorded it.
	Node string `json:"node"`
	Site string `json:"site"`
	// Notifier and Target are addresses, after those of the custom resources
	// around them: "nginx_site[blog] > template[conf]".
	Notifier string `json:"notifier"`
	Target   string `json:"target"`
	Action   string `json:"action"`
	Timing   string `json:"timing"`
}

func pendingOf(entries []*state.Entry) []PendingNotification {
	list := make([]PendingNotification, len(entries))
	for i, e := range entries {
		list[i] = PendingNotification{e.ID, e.Since, e.Node, e.Site, e.Notifier.String(), e.Target.String(), e.Action, e.Timing}
	}
	return list
}

// Pending lists the notifications that wait in a state directory, oldest first.
// It takes no lock and writes nothing. If the journal is damaged, it returns
// what can be read along with the error.
func Pending(stateDir string) ([]PendingNotification, error) {
	stateDir, err := resolveStateDir(stateDir)
	if err != nil {
		return nil, err
	}
	journal, err := state.OpenJournal(stateDir, true)
	if err != nil {
		return nil, err
	}
	if journal.Damage != nil && !journal.Damage.Harmless {
		err = journal.Damage
	}
	return pendingOf(journal.Entries()), err
}

// DropPending removes the pending notifications with these IDs, or all of them
// if ids is nil, and returns them. They will never be sent. Of options it uses
// StateDir, LockTimeout and Handlers.
func DropPending(ctx context.Context, options Options, ids []int) ([]PendingNotification, error) {
	stateDir, release, err := options.lock(ctx, "dropping pending notifications", events.NewDispatcher(options.Handlers...))
	if err != nil {
		return nil, err
	}
	defer release()
	journal, err := state.OpenJournal(stateDir, options.WhyRun)
	if err != nil {
		return nil, err
	}
	dropped := slices.DeleteFunc(journal.Entries(), func(e *state.Entry) bool { return ids != nil && !slices.Contains(ids, e.ID) })
	for _, id := range ids {
		if !slices.ContainsFunc(dropped, func(e *state.Entry) bool { return e.ID == id }) {
			return nil, errors.Join(fmt.Errorf("no pending notification has the id %d, so none was dropped", id), journal.Close())
		}
	}
	journal.Release(dropped)
	if err = journal.Close(); err == nil && journal.Damage != nil {
		err = journal.Damage
	}
	return pendingOf(dropped), err
}
