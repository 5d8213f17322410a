package service

import (
	"errors"
	"fmt"
	"strings"

	"lakecomb"
	"lakecomb/internal/flagname"
	"lakecomb/internal/nextstep"
	"lakecomb/internal/table"
)

// flagError is an error of the library, with flags in place of its names for them.
type flagError struct{ error }

func (e flagError) Error() string { return flagname.Respell(e.error.Error()) }
func (e flagError) Unwrap() error { return e.error }

func respelled(err error) error {
	if err == nil {
		return nil
	}
	return flagError{err}
}

// advisedError is one of the service's own, with its next step.
type advisedError struct {
	error
	next string
}

func advised(err error, next string) error { return advisedError{err, next} }

// nextStep always returns one, since a page has a place for it.
func nextStep(err error) string {
	if own, found := errors.AsType[advisedError](err); found {
		return own.next
	}
	if errors.Is(err, table.ErrNoLock) {
		return "Give the table its writers' settings in the policy, with lock, props or catalog."
	}
	if next := nextstep.For(err); next != "" {
		return next
	}
	return "Do as the message says. A flag that it names is also a key of the policy."
}

// nextStep leads from a mistake in the options to the rules that set them.
func (t *watched) nextStep(err error) string {
	if !errors.Is(err, lakecomb.ErrUsage) || errors.Is(err, table.ErrNoLock) || len(t.policy.Matched) == 0 {
		return nextStep(err)
	}
	return fmt.Sprintf("Correct the table's options, or its rules in %s: %s.", t.config.File, strings.Join(t.rules(), "; "))
}

func (t *watched) rules() (rules []string) {
	for _, rule := range t.policy.Matched {
		rules = append(rules, rule.String())
	}
	return rules
}
