package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/resources"
)

// BenchmarkNoChange times what an embedder calls, on one recipe of files that are up to date.
func BenchmarkNoChange(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		var recipe strings.Builder
		for i := range size {
			fmt.Fprintf(&recipe, "file \"%d\" {\n  content = \"value %d\\n\"\n}\n", i, i)
		}
		config := engine.Config{Path: filepath.Join(b.TempDir(), "site.hcl"), Types: resources.Builtin()}
		options := engine.Options{StateDir: b.TempDir()}
		check := func(b *testing.B, err error) {
			if err != nil {
				b.Fatal(err)
			}
		}
		check(b, os.WriteFile(config.Path, []byte(recipe.String()), 0o644))
		site, err := engine.Compile(b.Context(), config)
		check(b, err)
		_, err = site.Run(b.Context(), options)
		check(b, err)

		b.Run(fmt.Sprintf("Apply/%d", size), func(b *testing.B) {
			for b.Loop() {
				_, err := engine.Apply(b.Context(), config, options)
				check(b, err)
			}
		})
		b.Run(fmt.Sprintf("Run/%d", size), func(b *testing.B) {
			for b.Loop() {
				_, err := site.Run(b.Context(), options)
				check(b, err)
			}
		})
	}
}
