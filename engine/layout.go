package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/spf13/afero"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/lang"
)

// Formatted is an .hcl file in the standard layout.
type Formatted struct {
	// Before and After are its text as UTF-8, with no BOM and LF line ends.
	Before, After string
	// Content is After in the file's own encoding and line ends.
	Content []byte
}

// Format lays out an .hcl file, and writes nothing. It changes only the space
// between tokens. A file that does not parse gives a [*CompileError].
func Format(fs afero.Fs, name string) (Formatted, error) {
	if err := compile.CheckSyntax(fs, name); err != nil {
		return Formatted{}, err
	}
	saved, err := afero.ReadFile(fs, name)
	if err != nil {
		return Formatted{}, err
	}
	before, _ := lang.DecodeText(name, saved) // CheckSyntax has decoded it.
	after := hclwrite.Format(before)
	if bytes.Equal(before, after) {
		return Formatted{string(before), string(after), saved}, nil
	}
	content, err := encodeLike(saved, after)
	if err != nil {
		return Formatted{}, fmt.Errorf("%s: %w", name, err)
	}
	if reread, _ := lang.DecodeText(name, content); !sameTokens(before, reread) {
		return Formatted{}, fmt.Errorf("%s cannot be formatted: the standard layout would change its meaning", name)
	}
	return Formatted{string(before), string(after), content}, nil
}

func sameTokens(a, b []byte) bool {
	lex := func(src []byte) hclsyntax.Tokens {
		tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // What is invalid is a token too.
		return tokens
	}
	return slices.EqualFunc(lex(a), lex(b), func(a, b hclsyntax.Token) bool {
		return a.Type == b.Type && bytes.Equal(a.Bytes, b.Bytes)
	})
}

// encodeLike gives text the encoding of model, and each line the end that it has there.
func encodeLike(model, text []byte) ([]byte, error) {
	saved := encodingOf(model)
	model, err := saved.NewDecoder().Bytes(model)
	if err != nil {
		return nil, err
	}
	lines := bytes.Split(text, []byte("\n"))
	for i, line := range bytes.Split(model, []byte("\n")) {
		if i < len(lines)-1 && bytes.HasSuffix(line, []byte("\r")) {
			lines[i] = append(lines[i], '\r')
		}
	}
	return saved.NewEncoder().Bytes(bytes.Join(lines, []byte("\n")))
}

func encodingOf(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(saved, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(saved, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}
