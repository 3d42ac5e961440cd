package compile

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/afero"

	"github.com/converge/converge/engine/internal/lang"
)

// CheckSyntax reports, in an [*Error], why a compile could not parse an .hcl file.
func CheckSyntax(fs afero.Fs, name string) error {
	s := &Site{files: newFiles(fs), library: lang.NewLibrary()}
	_, err := s.files.parse(name)
	return s.failure(lang.Located(err, hcl.Range{Filename: name}, "Cannot read the file"))
}
