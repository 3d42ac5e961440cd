package resource_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/converge/converge/engine/resource"
)

type everything struct {
	resource.Access
	Command  resource.Command    `attr:"command" doc:"."`
	Backups  resource.Backups    `attr:"backups" doc:"."`
	Path     resource.Path       `attr:"path" doc:"."`
	Checksum resource.Checksum   `attr:"checksum" doc:"."`
	Wait     time.Duration       `attr:"wait" doc:"."`
	Lists    map[string][]string `attr:"lists" doc:"."`
	Numbers  []float64           `attr:"numbers" doc:"."`
	Flag     *bool               `attr:"flag" enum:"true" doc:"."`
}

// What decodes is within the range of its type.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"mode": "0o4755", "owner": 0, "group": "adm", "command": ["ls", 1], "backups": false, "path": "a"}`,
		`{"wait": "1h30m", "lists": {"a": "b", "c": null}, "numbers": [1e3], "flag": true, "checksum": "sha256:0"}`, `{"wait": -1e99}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var value any
		var got everything
		if decoder.Decode(&value) != nil || resource.Decode(value, &got) != nil {
			return
		}
		if got.Mode != nil && *got.Mode > 0o7777 || got.Wait < 0 || got.Backups < 0 || strings.Contains(string(got.Path)+string(got.Owner), "\x00") {
			t.Errorf("it decodes to %+v", got)
		}
	})
}

func FuzzParseID(f *testing.F) {
	for _, seed := range []string{"file[/a[1]]", "[a]", "a[", "a[]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if id, err := resource.ParseID(address); err == nil && id.String() != address {
			t.Errorf("the address (-given +printed):\n%s", cmp.Diff(address, id.String()))
		}
	})
}
