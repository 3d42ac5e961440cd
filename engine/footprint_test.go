package engine_test

import (
	"go/ast"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheLibraryNeverPrintsExitsOrAltersTheProcess(t *testing.T) {
	banned := regexp.MustCompile(`^(fmt\.Print.*|(log|slog)\.(Print|Fatal|Panic|Default|Debug|Info|Warn|Error).*|signal\..*|` +
		`(os|syscall|unix)\.(Exit|Stdin|Stdout|Stderr|Chdir|Setenv|Unsetenv)|print|println)$`)
	sources(t, func(dir, path string, file *ast.File) {
		if strings.HasPrefix(dir, "cmd/") || strings.HasPrefix(dir, "examples/") {
			return
		}
		for node := range ast.Preorder(file) {
			name := ""
			switch node := node.(type) {
			case *ast.Ident:
				name = node.Name
			case *ast.SelectorExpr:
				if pkg, ok := node.X.(*ast.Ident); ok {
					name = pkg.Name + "." + node.Sel.Name
				}
			}
			if banned.MatchString(name) {
				t.Errorf("%s uses %s", path, name)
			}
		}
	})
}

func TestAnEmbedderLinksNoTransportOrHypervisor(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", module+"engine", module+"resources", module+"events/format").Output()
	must(t, err)
	linked := strings.Fields(string(listed))
	if !slices.Contains(linked, module+"engine/host") {
		t.Fatalf("the list is incomplete: %v", linked)
	}
	unwanted := regexp.MustCompile(`ssh|sftp|nats|libvirt|govmomi|qemu|/fleet|/vhm|filippo.io/age|/kong`)
	for _, name := range linked {
		if unwanted.MatchString(name) {
			t.Errorf("an embedder links %s", name)
		}
	}
}
