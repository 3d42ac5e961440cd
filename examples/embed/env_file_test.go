package main

import (
	"testing"

	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/engine/resource/resourcetest"
)

func TestEnvFile(t *testing.T) {
	resourcetest.Run(t, []*resource.Type{envFileType()}, resourcetest.Case{
		Site:   `env_file "app.env" { values = { TITLE = "It's here" } }`,
		Check:  `. ./app.env; test "$TITLE" = "It's here"`,
		Drifts: []string{"echo TITLE=other > app.env", "rm app.env"},
	})
}
