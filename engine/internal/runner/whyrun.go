package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/resource"
)

// forecast is how far a why-run has moved from the real machine.
type forecast struct {
	// changed is set once any change is predicted.
	changed bool
	// opaque is set once one has effects that could not be predicted.
	opaque bool
	// guessed is set once an outcome is unknown or rests on an assumption.
	guessed bool
}

// predict reports a plan, and lets later resources see its effects.
func (r *runner) predict(ex *execution, outcome resource.Outcome) error {
	earlier := r.forecast.opaque
	if !earlier && outcome.Missing != nil {
		return errors.Join(outcome.Missing...)
	}
	for _, missing := range outcome.Missing {
		ex.assume(missing.Error() + ", but one of the opaque changes above provides it")
	}
	if outcome.Doubt != "" && earlier {
		ex.unknown = outcome.Doubt
	}
	if len(outcome.Steps) == 0 && ex.unknown == "" {
		return nil
	}
	if err := r.holdNotifications(ex); err != nil {
		return err
	}
	sure := false
	for _, step := range outcome.Steps {
		sure = sure || !step.Maybe
		ex.changes = append(ex.changes, r.changeOf(step, nil))
		r.Host.Predict(step.Effects...)
		r.forecast.opaque = r.forecast.opaque || step.Opaque()
	}
	if !sure {
		ex.unknown = cmp.Or(ex.unknown, "only trying can tell whether anything changes")
	} else if ex.doubtful {
		ex.unknown = cmp.Or(ex.unknown, "it runs only if what notifies it changes")
	}
	r.ahead.discard()
	r.forecast.changed, ex.changed, ex.certain = true, true, ex.unknown == ""
	return nil
}

// excusable reports whether a failure is one of why-run that the real run may not
// have: the changes before it could mend it, or the action may not be due.
func (r *runner) excusable(ctx context.Context, ex *execution, err error) bool {
	if !r.WhyRun || ctx.Err() != nil || errors.As(err, new(*Failure)) {
		return false
	}
	mistakes, isMistake := errors.AsType[*compile.Error](err)
	readsHost := isMistake && mistakes.Unwrap() != nil || errors.As(err, new(*guardError))
	return errors.Is(err, host.ErrUnknown) || ex.doubtful || r.forecast.opaque || r.forecast.changed && readsHost
}

// excuse turns a failure into an unknown outcome.
func (r *runner) excuse(ex *execution, err error) error {
	if err := r.holdNotifications(ex); err != nil {
		return err
	}
	ex.changed, ex.unknown = true, "it depends on earlier changes; as the machine is now: "+err.Error()
	r.forecast.changed, r.forecast.opaque = true, true
	return nil
}

// checkCycle fails for an action that has changed inside its own chain. In
// why-run that may come of a guess, such as a guard that the chain would flip.
func (r *runner) checkCycle(ex *execution) error {
	err := r.chain.checkChange(ex.resource)
	if err == nil || !r.forecast.guessed {
		return err
	}
	ex.certain, ex.unknown = false, "it would fail if it changed again: "+err.Error()
	return nil
}

func (ex *execution) assume(assumption string) {
	if !slices.Contains(ex.assumptions, assumption) {
		ex.assumptions = append(ex.assumptions, assumption)
	}
}

// wouldChange reports whether an action would change anything if it ran now. It
// emits nothing and notifies nobody.
func (r *runner) wouldChange(ctx context.Context, ex *execution) (bool, error) {
	if ex.action == resource.Nothing {
		return false, nil
	}
	if skipped, err := r.judge(ctx, ex); err != nil || skipped != "" {
		return false, err
	}
	if !ex.resource.IsCustom() {
		outcome, err := r.plan(ctx, ex)
		if err == nil && len(outcome.Steps) == 0 && outcome.Doubt != "" && r.forecast.opaque {
			err = host.ErrUnknown
		}
		return len(outcome.Steps) > 0, err
	}
	inner, err := r.open(ctx, ex)
	if err != nil {
		return false, err
	}
	// Up to its first change, the body sees the machine as it is.
	for _, res := range inner.collection.Resources {
		only, selected := inner.only.narrow(res)
		for i := 0; i < len(res.Actions) && selected; i++ {
			changes, err := r.wouldChange(ctx, &execution{frame: inner, resource: res, action: res.Actions[i], only: only})
			if changes || err != nil && (!res.IgnoreFailure || r.excusable(ctx, ex, err)) {
				return changes, err
			}
		}
	}
	return false, nil
}
