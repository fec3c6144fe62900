package schema

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolcell/toolcell/internal/protocol/dialect"
)

const (
	// The first maxGathered problems are sorted, and the first maxProblems of those are shown.
	maxGathered = 100
	maxProblems = 5
)

// explain lists the problems that a validation found, each with its JSON pointer and its rule.
func explain(err error) error {
	var failed *jsonschema.ValidationError
	if !errors.As(err, &failed) {
		return err
	}
	problems := gather(failed, "", nil)
	slices.Sort(problems)
	if problems = slices.Compact(problems); len(problems) > maxProblems {
		problems = append(problems[:maxProblems], "and more")
	}
	return errors.New(strings.Join(problems, "; "))
}

func gather(failed *jsonschema.ValidationError, choice string, problems []string) []string {
	switch failed.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		choice = ", in one choice of " + failed.ErrorKind.KeywordPath()[0]
	}
	switch failed.ErrorKind.(type) {
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames: // Their causes are not each a problem.
	default:
		for _, cause := range failed.Causes {
			if len(problems) < maxGathered {
				problems = gather(cause, choice, problems)
			}
		}
		if len(failed.Causes) > 0 {
			return problems
		}
	}
	rule := "schema"
	if keywords := failed.ErrorKind.KeywordPath(); len(keywords) > 0 {
		rule = keywords[0]
	}
	return append(problems, fmt.Sprintf("at %s: %.300s (%s%s)", dialect.Pointer(failed.InstanceLocation), word(failed.ErrorKind), rule, choice))
}

// word says what a value must be. Where the library's own words are plain, and quote no input, they stand.
func word(problem jsonschema.ErrorKind) string {
	switch p := problem.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(p.Want, " or "), p.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters, not %d", p.Want, p.Got)
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters, not %d", p.Want, p.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d items, not %d", p.Want, p.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d items, not %d", p.Want, p.Got)
	case *kind.Maximum:
		return "must be at most " + decimal(p.Want)
	case *kind.Minimum:
		return "must be at least " + decimal(p.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(p.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(p.Want)
	case *kind.Pattern:
		return "must match " + p.Want
	case *kind.Format:
		return "must be a valid " + p.Want
	case *kind.FalseSchema:
		return "is not allowed; remove it"
	}
	return problem.LocalizedString(message.NewPrinter(language.English))
}

func decimal(number *big.Rat) string {
	approximate, _ := number.Float64()
	return strconv.FormatFloat(approximate, 'f', -1, 64)
}
