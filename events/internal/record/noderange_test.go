package record_test

import (
	"strings"
	"testing"

	"github.com/converge/converge/events/internal/record"
)

func TestNodeRange(t *testing.T) {
	for names, want := range map[string]string{
		"":                         "",
		"cn11 cn02 cn01 cn03":      "cn[01-03,11]",
		"n9 n10 n n11 login":       "login,n,n[9-11]",
		"n1 n02 n3 n099 n100":      "n[1,3,02,099-100]",
		"r1n1.a r1n2.a r2n1.a r1b": "r1b,r1n[1-2].a,r2n1.a",
		"n99999999999999999999 n1": "n[1,99999999999999999999]",
	} {
		if got := record.NodeRange(strings.Fields(names)); got != want {
			t.Errorf("NodeRange(%s) = %s, want %s", names, got, want)
		}
	}
}
