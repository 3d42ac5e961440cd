// Package runner converges a compiled site: it decides when each action runs,
// applies its plan or only predicts it, and alone emits the events of a run.
package runner

import (
	"context"
	"errors"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/internal/state"
	"github.com/converge/converge/events"
)

// Options says how to run. The caller holds the lock of StateDir.
type Options struct {
	Site     *compile.Site
	Host     *host.Host
	Events   events.Handler
	StateDir string
	// SitePath identifies the site in the journal.
	SitePath string
	WhyRun   bool
	// Only, if set, has the patterns of the addresses to converge.
	Only []string
	// Partial says that the site was compiled without some of its resources.
	Partial bool
}

type runner struct {
	Options
	journal     *state.Journal
	secretPaths *state.SecretPaths
	counts      events.Counts
	// depth counts the open actions of custom resources.
	depth int
	// ignoring counts those of them that are under ignore_failure.
	ignoring int
	reader   watchedReader
	// late has the failures that do not stop the run.
	late []error

	chain    chain
	replays  replays
	forecast forecast
	ahead    ahead
	// draining is the delayed action that is running, if any.
	draining *request
}

// frame is one convergence of a collection.
type frame struct {
	collection *compile.Collection
	// owner is the action of the custom resource whose body this is, or nil.
	owner *execution
	pins  *lang.Pins
	// only, if set, selects the resources whose declared actions run.
	only *selection
	// repeated says that the next run will converge this collection too.
	repeated bool
	queue    queue
}

// outer returns the frame, from f outwards, that holds r.
func (f *frame) outer(r *compile.Resource) *frame {
	for f.collection != r.Collection {
		f = f.owner.frame
	}
	return f
}

// Run converges the site. Its error joins a [*Failure] for each failed action.
func Run(ctx context.Context, options Options) (events.Counts, error) {
	r := &runner{Options: options, secretPaths: state.OpenSecretPaths(options.StateDir)}
	defer r.secretPaths.Close()
	r.reader.secretPaths = r.secretPaths
	r.reader.Reader = r.Host.Reader()
	root := &frame{collection: r.Site.Root, repeated: true}
	var err error
	if root.only, err = newSelection(options.Only, root.collection); err != nil {
		return r.counts, err
	}
	if r.journal, err = state.OpenJournal(options.StateDir, options.WhyRun); err != nil {
		return r.counts, err
	}
	r.tidyUp()
	r.replays.load(r.journal)
	r.emit(events.Event{Kind: events.ConvergeStart, Counts: events.Counts{Total: len(root.collection.Resources)}})

	err = r.walk(ctx, root)
	// Twice: the queue may run the notifiers that the first round has to skip.
	for _, last := range []bool{false, true} {
		if err == nil && ctx.Err() == nil {
			r.replayLeftovers(ctx, root, last)
		}
		err = errors.Join(err, r.drain(ctx, root))
	}
	if cause := context.Cause(ctx); !errors.Is(err, cause) {
		err = errors.Join(err, cause)
	}
	if !r.WhyRun {
		r.counts.Pending = r.journal.Len()
	}
	return r.counts, errors.Join(errors.Join(r.late...), err, r.Host.Close(), r.journal.Close())
}

// tidyUp deals with what a run that was killed has left.
func (r *runner) tidyUp() {
	if damage := r.journal.Damage; damage != nil {
		if r.warn(damage.Error()); !damage.Harmless && !r.WhyRun {
			r.late = append(r.late, damage)
		}
	}
	if r.WhyRun {
		return
	}
	if err := r.Host.Sweep(); err != nil {
		r.warn("the staging files of an earlier run could not all be removed: " + err.Error())
	}
}

// walk runs the declared actions of a collection, until one fails.
func (r *runner) walk(ctx context.Context, f *frame) error {
	for i, res := range f.collection.Resources {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		inner, selected := f.only.narrow(res)
		if !selected {
			continue
		}
		for n, action := range res.Actions {
			ex := &execution{frame: f, resource: res, action: action, only: inner, declared: true}
			ex.doubtful = f.owner != nil && f.owner.doubtful
			ex.upToDate = n == 0 && r.plannedAhead(ctx, f, i)
			// What an earlier run left unsent waits for the resource's last action.
			ex.replays = n == len(res.Actions)-1
			if err := r.dispatch(ctx, ex); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) moment(f *frame) compile.Moment {
	return compile.Moment{Host: &r.reader, Pins: f.pins}
}
