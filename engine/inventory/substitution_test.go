package inventory

import (
	"strings"
	"testing"
)

var substitutions = []struct{ node, text, want string }{
	{"node85", `|\D+(\d+).*$|172.20.(101+(($1-1)/84)).(($1-1)%84+1)|`, "172.20.102.1"},
	{"node41", `|\D+(\d+).*$|switch(($1-1)/40+1)|`, "switch2"},
	{"node7", `|(.*)|($1)-bmc|`, "node7-bmc"},
	{"node7", `/node/bmc/`, "bmc7"},
	{"node7", `/(\d+)/x$1/`, "nodex$1"},
	{"r02n010", `|10.0.($1).($2)|`, "10.0.2.10"},
	{"r00n1", `|($1)|`, "0"},
	{"login", `|\D+(\d+)|10.0.0.($1+0)|`, "login"},
	{"node010", `|\D+(\d+)|n($1)|`, "n010"},
	{"node010", `|\D+(\d+)|($1+0)|`, "10"},
	{"node010-ib", `|node(\d+)|n($1+0)|`, "n10-ib"},
	{"node43", `|\D+(\d+).*$|(sprintf("%c",(65+2*((($1-1)/42)%2))))(($1-1)%42+1)|`, "C1"},
	{"a02n05", `|(.)(..)n(..)|ib0!(ipadd(10,41,0,100,dim2idx(a2idx($1),36,$2,18,$3),2,1))|`, "ib0!10.41.0.123"},
	{"n2", `|(ipadd(10,0,255,253,$1,2,1))|`, "10.1.0.2"},
	{"c", `|(.)|(a2zidx($1))|`, "2"},
	{"n9", `|(skip($1, "3:2,6,20:5"))|`, "6"},
	{"n26", `|(sprintf('%03d-%02x-%s%%', ${1}, $1, "a"."b"))|`, "026-1a-ab%"},
	{"n7", `|(-$1/2) (2**3**2) (-2**2) (1<<4&0xf0^1) ($1>5 ? $1!=7 : 9) ($1<=7) (10-3-2)|`, "-3 512 -4 17 0 1 5"},

	{"n1", `|($1/($1-1))|`, "error: it divides by zero"},
	{"n1", `|($2)|`, "error: there is no capture $2"},
	{"n1", `|($1+)|`, `error: expected a number, a capture such as $1, or a function at ")"`},
	{"n1", `|(($1)|`, `error: expected ")" at the end`},
	{"n1", `|(system("x"))|`, `error: there is no function "system"`},
	{"n1", `|(ipadd(1))|`, "error: ipadd cannot take 1 arguments"},
	{"n1", `|(ipadd(1,1,1,1,1,200,56))|`, "error: ipadd is left no address"},
	{"n1", `|(a2idx($1))|`, `error: "1" is not a letter`},
	{"n1", `|(sprintf("%999999d",1))|`, "error: sprintf cannot read the format"},
	{"n1", "|" + strings.Repeat("(", 1000) + "|", "error: the arithmetic is too long"},
}

func TestSubstitutions(t *testing.T) {
	for _, tt := range substitutions {
		got, err := New("").substituteWhole(tt.text, tt.node)
		if err != nil {
			got = "error: " + err.Error()
		}
		if !isSubstitution(tt.text) || got != tt.want && (err == nil || !strings.HasPrefix(got, tt.want)) {
			t.Errorf("%.80s for %s is %q, want %q", tt.text, tt.node, got, tt.want)
		}
	}
}

func FuzzSubstitution(f *testing.F) {
	for _, tt := range substitutions {
		f.Add(tt.node, tt.text)
	}
	f.Fuzz(func(t *testing.T, node, text string) {
		inv := New("")
		table := &Table{file: "nics.csv", Columns: []string{"nicips"}}
		if _, err := inv.substitute(table, 2, 0, text, node); err != nil && !strings.HasPrefix(err.Error(), "nics.csv:2: ") {
			t.Errorf("%q has no place", err)
		}
	})
}
