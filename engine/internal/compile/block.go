package compile

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/converge/converge/engine/internal/lang"
	"github.com/converge/converge/engine/resource"
)

// block is an HCL block or file, in a fraction of the memory of HCL's tree.
type block struct {
	keyword string
	labels  []string
	// at is the place of the keyword and labels.
	at       hcl.Range
	lastLine int
	// arguments and blocks are in written order.
	arguments []argument
	blocks    []*block

	// kind is set, once it is checked, on a block that declares a resource.
	kind *kind
	// broken is set on a block that failed its check and must not be expanded.
	broken bool
}

type argument struct {
	name  string
	expr  lang.Expr
	start hcl.Pos
}

func bodyOf(body *hclsyntax.Body) *block {
	b := &block{arguments: make([]argument, 0, len(body.Attributes)), blocks: make([]*block, len(body.Blocks))}
	for name, attribute := range body.Attributes {
		b.arguments = append(b.arguments, argument{name, lang.Fold(attribute.Expr), attribute.NameRange.Start})
	}
	slices.SortFunc(b.arguments, func(x, y argument) int { return cmp.Compare(x.start.Byte, y.start.Byte) })
	for i, parsed := range body.Blocks {
		inner := bodyOf(parsed.Body)
		inner.keyword, inner.labels = parsed.Type, parsed.Labels
		inner.at, inner.lastLine = parsed.DefRange(), parsed.CloseBraceRange.End.Line
		b.blocks[i] = inner
	}
	return b
}

func joinPieces(name string, pieces []*block) (*block, error) {
	file := pieces[0]
	file.at = hcl.Range{Filename: name}
	set := map[string]bool{}
	for i, piece := range pieces {
		for _, argument := range piece.arguments {
			if set[argument.name] {
				return nil, lang.Errorf(argument.at(), "Attribute redefined", "%q is already set earlier in this file.", argument.name)
			}
			set[argument.name] = true
		}
		if i == 0 {
			continue
		}
		file.arguments, file.blocks = append(file.arguments, piece.arguments...), append(file.blocks, piece.blocks...)
	}
	return file, nil
}

// clone returns a copy that checking may change. Expressions never change.
func (b *block) clone() *block {
	copied := *b
	copied.arguments, copied.blocks = slices.Clone(b.arguments), cloneAll(b.blocks)
	return &copied
}

func cloneAll(blocks []*block) []*block {
	copies := make([]*block, len(blocks))
	for i, b := range blocks {
		copies[i] = b.clone()
	}
	return copies
}

// at returns the place of the argument's name.
func (a argument) at() hcl.Range {
	end := a.start
	end.Byte, end.Column = end.Byte+len(a.name), end.Column+len(a.name)
	return hcl.Range{Filename: a.expr.Range().Filename, Start: a.start, End: end}
}

// get returns the expression of an argument, or nil.
func (b *block) get(name string) lang.Expr {
	for i := range b.arguments {
		if b.arguments[i].name == name {
			return b.arguments[i].expr
		}
	}
	return nil
}

func (b *block) label() string { return lang.Unescape(b.labels[0]) }

// placeOf returns where an argument is set or, if it is not, where b starts.
func (b *block) placeOf(name string) hcl.Range {
	if expr := b.get(name); expr != nil {
		return expr.Range()
	}
	return b.at
}

// shape is what a kind of block may hold.
type shape struct {
	// noun names the block in a message: "a role".
	noun      string
	labelled  bool
	arguments []string
	blocks    []string
	required  []string
	// anyArgument and anyBlock leave the check of those to the caller.
	anyArgument, anyBlock bool
}

// conforms reports the ways in which b does not have the shape, and whether it
// can still be used.
func (p *pass) conforms(b *block, want shape) (usable bool) {
	for _, a := range b.arguments {
		switch {
		case want.anyArgument || slices.Contains(want.arguments, a.name):
		case slices.Contains(want.blocks, a.name):
			p.errorf(a.at(), "Block written as an argument", "%s is a block: write it without \"=\".%s", a.name, blockExample(a.name))
		default:
			p.errorf(a.at(), "Unknown property", "%q is not a property of %s.%s", a.name, want.noun, cmp.Or(insteadOfProperty(a.name), lang.Choices(a.name, want.arguments)))
		}
	}
	b.blocks = slices.DeleteFunc(b.blocks, func(inner *block) bool {
		switch {
		case want.anyBlock || slices.Contains(want.blocks, inner.keyword):
			return false
		case want.anyArgument || slices.Contains(want.arguments, inner.keyword):
			p.errorf(inner.at, "Argument written as a block", "Write %s = { ... }.", inner.keyword)
		default:
			p.errorf(inner.at, "Unknown block", "A %q block does not belong in %s.%s", inner.keyword, want.noun, lang.Choices(inner.keyword, want.blocks))
		}
		return true
	})
	usable = true
	for _, name := range want.required {
		if b.get(name) == nil {
			p.errorf(b.at, "Missing property", "%s is required in %s.", name, want.noun)
			usable = false
		}
	}
	if want.labelled && len(b.labels) != 1 {
		p.errorf(b.at, "Wrong number of labels", "It takes one: %s \"NAME\" { ... }.", b.keyword)
		return false
	} else if !want.labelled && len(b.labels) > 0 {
		p.errorf(b.at, "Wrong number of labels", "It takes none: %s { ... }.", b.keyword)
	}
	return usable
}

func blockExample(keyword string) string {
	if keyword == "notifies" || keyword == "subscribes" {
		return " For example: " + keyword + ` "restart" { resource = "service[nginx]" }.`
	}
	return ""
}

// read evaluates an argument that must be known at once, and decodes it into
// target. It reports whether the argument was set, and not null, and good.
func read[T any](p *pass, b *block, name string, scope *lang.Scope, target *T) bool {
	expr := b.get(name)
	if expr == nil {
		return false
	}
	result, errs := p.eval.Value(expr, scope)
	if errs == nil && result.Needs != 0 {
		errs = tooEarly(name, expr.Range(), result.Needs)
	}
	if !p.report(errs) || result.Value.IsNull() {
		return false
	}
	return p.report(decodeArgument(name, expr.Range(), result, target))
}

func decodeArgument[T any](name string, at hcl.Range, result lang.Result, target *T) lang.Errors {
	secret := false
	plain := lang.Plain(result.Value, func(string) { secret = true })
	if secret {
		return lang.Errorf(at, "Secret in "+name, "%s is shown in the output, so it cannot come from a secret.", name)
	}
	return lang.Located(resource.Decode(plain, target), at, "Invalid "+name)
}

// tooEarly is the error for a value that shapes the collection and is not
// known at compile time.
func tooEarly(name string, at hcl.Range, needs lang.Needs) lang.Errors {
	if needs&lang.NeedsHost == 0 {
		return lang.DeclaredMisplaced(at)
	}
	instead := "Put the declaration in a custom resource, whose body is compiled when it runs."
	switch name {
	case "when", "condition":
		instead = "Use only_if or not_if, which are judged when the resource runs."
	case "name":
		instead = "Keep the name fixed, and set path, command or another property instead."
	}
	return lang.Errorf(at, "host:: in "+name,
		"The value of %s is decided before any resource runs, and the machine may change after that. %s", name, instead)
}
