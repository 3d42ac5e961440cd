package resources_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/resources"
)

func TestPackageDeclarations(t *testing.T) {
	const (
		repo = `"repo_name": "a", "uri": "https://example.com", `
		main = repo + `"components": "main", `
		yum  = `"repositoryid": "a", `
	)
	tests := []struct{ kind, properties, want string }{
		{"package", `"package_name": ["g++", "libc6:i386"], "version": ["", "1:2.0~rc1"], "options": "-o 'A=b c'"`, ""},
		{"package", `"package_name": []`, ""},
		{"package", `"package_name": "my tools", "source": ["a.deb", "b.deb"]`, ""},
		{"package", `"package_name": "--purge"`, "not a package name"},
		{"package", `"package_name": "nginx-"`, "not a package name"},
		{"package", `"package_name": "nginx=1.2"`, "a version goes in version"},
		{"package", `"package_name": "/tmp/a.deb"`, "a file goes in source"},
		{"package", `"package_name": "a", "version": 15.10`, "put it in quotes"},
		{"package", `"package_name": "a", "version": "1.*"`, "not an exact version"},
		{"package", `"package_name": ["a", "b"], "version": "1"`, "one version for each"},
		{"package", `"package_name": ["a", "b"], "source": "a.deb"`, "one file for each"},
		{"package", `"package_name": "a", "options": "'open"`, "Unterminated"},
		{"dpkg_package", `"package_name": "/tmp/a.deb"`, ""},
		{"dpkg_package", `"package_name": ["/tmp/a.deb", "b"]`, "one file for each"},
		{"dnf_package", `"package_name": "@group"`, "not a package name"},

		{"apt_repository", main + `"options": "pdiffs=no", "key": "0x17F37B0A4BA9525D"`, ""},
		{"apt_repository", `"repo_name": "../a"`, "cannot name a repository"},
		{"apt_repository", `"repo_name": "a", "uri": "https://example.com\ndeb", "components": "main"`, "one word"},
		{"apt_repository", repo + `"components": "main\ndeb"`, "one word"},
		{"apt_repository", main + `"distribution": "a\rb"`, "one word"},
		{"apt_repository", main + `"arch": "amd64]"`, "one word"},
		{"apt_repository", main + `"options": "a=b trusted=yes"`, "one word"},
		{"apt_repository", main + `"signed_by": "/a\nb"`, "one word"},
		{"apt_repository", main + `"options": "trusted"`, "NAME=VALUE"},
		{"apt_repository", main + `"distribution": "./"`, "has no components"},
		{"apt_repository", repo + `"distribution": "stable"`, "needs a component"},
		{"apt_repository", `"repo_name": "a", "uri": "ppa:a/b"`, "not expanded"},
		{"apt_repository", main + `"key": "4BA9525D"`, "short id"},
		{"apt_repository", main + `"key": "a.asc", "fingerprint": "17F37B0A4BA9525D"`, "not a fingerprint"},

		{"yum_repository", yum + `"baseurl": ["https://a.example", "https://b.example"], "options": {"cost": 10}`, ""},
		{"yum_repository", `"repositoryid": "a]"`, "cannot name a repository"},
		{"yum_repository", yum + `"description": "a\ngpgcheck=0"`, "one line"},
		{"yum_repository", yum + `"options": {"a\ngpgcheck": "0"}`, "not the name of an option"},
	}
	registry, err := resource.NewRegistry(resources.Builtin()...)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range tests {
		var properties map[string]any
		decoder := json.NewDecoder(bytes.NewBufferString("{" + test.properties + "}"))
		decoder.UseNumber()
		err := decoder.Decode(&properties)
		kind := registry.Lookup(test.kind)
		declared := kind.New()
		for name, value := range properties {
			err = errors.Join(err, kind.Property(name).Set(declared, value))
		}
		if err == nil {
			err = declared.(resource.Validator).Validate()
		}
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s { %s }: want %q, got %v", test.kind, test.properties, test.want, err)
		}
	}
}
