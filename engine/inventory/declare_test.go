package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDeclare(t *testing.T) {
	tests := []struct{ nodeRange, want, created string }{
		{"web[09-10]", "web09 web10", "web09 web10"},
		{"a1-a2,b1:b2,c9+1", "a1 a2 b1 b2 c9 c10", "a1 a2 b1 b2 c9 c10"},
		{"db[2-3]", "db2 db3", "db3"},
		{"7", "7", "7"},
		{"me1", "me1", "me1"},
		{"all", "db1 db2 me1", "me1"},
		{"all,-me1", "db1 db2", ""},
		{"db", "db1 db2", ""},
		{"empty", "", ""},
		{"/.*1", "db1 me1", "me1"},
		{"/web.*", "", ""},
		{"a[1-3],-a2,-b1", "a1 a3", "a1 a3"},
		{"a[1-3],-/a[12]", "a3", "a3"},
		{"a[1-3]@a[3-5]", "a3", "a3"},
		{"/a[12]@a[2-3]", "a2", "a2"},
		{"a[1-3]@a[3-5],/a.*", "a3", "a3"},
		{"db@db[2-9]", "db2", ""},
		{"sw[1]-sw2", "sw1-sw2", "sw1-sw2"},
	}
	for _, tt := range tests {
		inv := New("me1")
		declare(t, inv, "db[1-2]", "db")
		declare(t, inv, "/none", "empty")
		if diff := diffNames(tt.want, declare(t, inv, tt.nodeRange)); diff != "" {
			t.Errorf("Declare(%q) (-want +got):\n%s", tt.nodeRange, diff)
		}
		created, err := inv.Select("all,-db")
		if diff := diffNames(tt.created, created); diff != "" || err != nil {
			t.Errorf("nodes created by %q: %v (-want +got):\n%s", tt.nodeRange, err, diff)
		}
	}
}

func TestHostNames(t *testing.T) {
	for _, name := range []string{
		"web-1", "db-eu-west", "ip-10-0-0-1", "a1-b2", "a1-a1", "r1n1-r2n2", "10.0.0.1", "Build_01",
		"web-1.eu-west-1.example.com", "i-012345678901234567890123",
		"sw1-sw2", // a range, were it not self
	} {
		inv := New("sw1-sw2")
		declared := declare(t, inv, name)
		selected, err := inv.Select(name)
		if diff := cmp.Diff([][]string{{name}, {name}}, [][]string{declared, selected}); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestGroups(t *testing.T) {
	inv := New("me")
	declare(t, inv, "a,b", "web", "eu", "web")
	declare(t, inv, "web,-b", "canary", "eu")
	declare(t, inv, "all", "base")
	inv.Groups("a")[0] = "the caller's copy"
	for node, want := range map[string][]string{
		"a":     {"web", "eu", "canary", "base"},
		"b":     {"web", "eu", "base"},
		"me":    {"base"},
		"other": nil,
	} {
		if diff := cmp.Diff(want, inv.Groups(node)); diff != "" {
			t.Errorf("Groups(%q) (-want +got):\n%s", node, diff)
		}
	}
}

func TestDeclareErrors(t *testing.T) {
	tests := []struct{ nodeRange, group, want string }{
		{"a,b[", "web", `column 4: "[" is not closed`},
		{"a,b[3-1]", "web", "column 5: the range runs backwards"},
		{"a", "web servers", `group "web servers" cannot be used`},
		{"a", "", `group "" cannot be used`},
	}
	for _, tt := range tests {
		inv := New("me")
		_, err := inv.Declare(tt.nodeRange, []string{tt.group})
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("Declare(%q, %q) = %v, want an error with %q", tt.nodeRange, tt.group, err, tt.want)
		}
		if len(inv.nodes)+len(inv.groups) > 0 {
			t.Errorf("Declare(%q, %q) failed but changed the inventory", tt.nodeRange, tt.group)
		}
	}
}

// The time per node should not grow with the size, but for sorting.
func BenchmarkScale(b *testing.B) {
	for _, size := range []int{3_000, 30_000, 300_000} {
		names := declare(b, New(""), fmt.Sprintf("n[1-%d]", size))
		for _, form := range []struct {
			name   string
			ranges []string
		}{
			{"brackets", []string{fmt.Sprintf("n[1-%d]", size)}},
			{"commas", []string{strings.Join(names, ",")}},
			{"singles", names},
		} {
			b.Run(fmt.Sprintf("%s/%d", form.name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					inv := New("me")
					for _, nodeRange := range form.ranges {
						if _, err := inv.Declare(nodeRange, []string{"compute"}); err != nil {
							b.Fatal(err)
						}
					}
					if got, err := inv.Select("compute"); len(got) != size {
						b.Fatalf("selected %d nodes: %v", len(got), err)
					}
				}
			})
		}
	}
}
