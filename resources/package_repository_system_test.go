//go:build system

package resources_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/converge/converge/engine/resource/resourcetest"
)

type repositoryKey struct {
	*openpgp.Entity
	fingerprint, binary, armoured string
}

func newRepositoryKey(t *testing.T) repositoryKey {
	t.Helper()
	entity, err := openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	var binary, armoured bytes.Buffer
	_ = entity.Serialize(&binary)
	text, _ := armor.Encode(&armoured, openpgp.PublicKeyType, nil)
	_, _ = text.Write(binary.Bytes())
	_ = text.Close()
	return repositoryKey{entity, fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint), binary.String(), armoured.String()}
}

// signedAptRepository serves pkt-signed over HTTP, with its key at /key.asc, and
// a keyserver that gives that key whatever is asked for.
func signedAptRepository(t *testing.T) (url string, key repositoryKey) {
	t.Helper()
	aptTestRepository(t, `mkdir signed; cd signed; deb pkt-signed 1
		printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum <Packages | cut -c-64) $(stat -c%s Packages) >Release`)
	key = newRepositoryKey(t)
	release, err := os.ReadFile("/srv/pkt/signed/Release")
	var signature bytes.Buffer
	if err == nil {
		err = openpgp.ArmoredDetachSign(&signature, key.Entity, bytes.NewReader(release), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	files := http.FileServer(http.Dir("/srv/pkt/signed"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/key.asc", "/pks/lookup":
			_, _ = w.Write([]byte(key.armoured))
		case "/./Release.gpg":
			_, _ = w.Write(signature.Bytes())
		default:
			files.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, key
}

func TestAptRepository(t *testing.T) {
	url, key := signedAptRepository(t)
	other := newRepositoryKey(t)
	site := func(body string) string {
		return fmt.Sprintf("apt_repository \"pkt-signed\" {\nuri = %q\nkeyserver = %[1]q\ndistribution = \"./\"\n%s\n}\n", url, body)
	}
	const made = "ls /etc/apt/sources.list.d /etc/apt/keyrings | grep pkt-signed || true"
	byURL := fmt.Sprintf("key = \"%s/key.asc\"\n", url)
	runPackageSteps(t, resourcetest.Files{"files/good.gpg": key.binary, "files/other.asc": other.armoured}, []packageStep{
		{name: "the keyserver lies", site: site(`key = "` + other.fingerprint + `"`), fails: "it has the fingerprint " + key.fingerprint, probe: made},
		{name: "the URL has another key", site: site(byURL + `fingerprint = "` + other.fingerprint + `"`), fails: "and not " + other.fingerprint, probe: made},
		{name: "no key there", site: site(`key = "` + url + `/none.asc"`), fails: "404", probe: made},
		{name: "a key that did not sign", site: site(`key = "other.asc"`), fails: "apt-get"},
		{name: "the refresh is tried again", site: site(`key = "other.asc"`), plans: "refresh the package index", fails: "apt-get"},
		{name: "a binary file, on a fresh machine", before: "forget_index", site: site(`key = "good.gpg"`) + `package "pkt-signed" {}`, updated: 2,
			probe: "debs; cat /etc/apt/sources.list.d/pkt-signed.list; ls /var/lib/apt/lists/*debs*Packages | wc -l",
			want:  "pkt-signed 1 ii\ndeb [signed-by=/etc/apt/keyrings/pkt-signed.gpg] " + url + " ./\n1"},
		{name: "a URL, beside a dead repository", before: "echo 'deb file:/srv/pkt/dead ./' >/etc/apt/sources.list.d/pkt-dead.list",
			site: site(byURL + `fingerprint = "` + key.fingerprint + `"`), updated: 1},
		{name: "a keyserver", site: site(`key = "` + key.fingerprint + `"`), updated: 1},
		{name: "a damaged keyring", before: "echo >/etc/apt/keyrings/pkt-signed.gpg", site: site(`key = "` + key.fingerprint + `"`), updated: 1},
		{name: "remove", site: `apt_repository "pkt-signed" { action = "remove" }`, updated: 1, probe: made},
	})
}

// dnfTestRepository builds packages in /srv/pkt/rpms, which it does not declare.
func dnfTestRepository(t *testing.T) {
	t.Helper()
	resourcetest.InContainer(t)
	t.Cleanup(func() {
		packageShell(t, "rpm -qa 'pkt-*' | xargs -r rpm -e; rm -rf /srv/pkt /etc/yum.repos.d/pkt* /var/cache/dnf")
	})
	packageShell(t, `need dnf rpm createrepo-c; mkdir -p /srv/pkt/rpms; cd /srv/pkt
		build() {
			printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: test' 'License: MIT' 'BuildArch: noarch' "$3" %description test %files >spec
			rpmbuild --quiet -bb -D '_topdir /srv/pkt' -D '_rpmdir /srv/pkt/rpms' spec
		}
		build pkt-app 1.0 'Requires: pkt-lib'; build pkt-app 2.0 'Requires: pkt-lib'; build pkt-lib 1.0; build pkt-exim 1 'Provides: pkt-mta'
		createrepo_c -q rpms`)
}

const dnfTestSite = `yum_repository "pkt" {
  baseurl  = "file:///srv/pkt/rpms"
  gpgcheck = false
}
`

func TestDnfPackage(t *testing.T) {
	dnfTestRepository(t)
	app := func(body string) string { return "dnf_package \"pkt-app\" {\n" + body + "\n}" }
	steps := []packageStep{
		{name: "the repository is down", before: "mv /srv/pkt/rpms /srv/pkt/down", site: dnfTestSite, fails: "makecache"},
		{name: "it is tried again", before: "mv /srv/pkt/down /srv/pkt/rpms", site: dnfTestSite, updated: 1,
			probe: "cat /etc/yum.repos.d/pkt.repo", want: "[pkt]\nbaseurl=file:///srv/pkt/rpms\nenabled=1\ngpgcheck=0\nname=pkt"},
		{name: "a list", site: app(`package_name = ["pkt-app", "pkt-mta"]` + "\n" + `version = ["1.0", ""]`), updated: 1, probe: "rpms", want: "pkt-app 1.0,pkt-exim 1,pkt-lib 1.0"},
		{name: "upgrade", site: app(`action = "upgrade"`), updated: 1, probe: "rpms", want: "pkt-app 2.0,pkt-exim 1,pkt-lib 1.0"},
		{name: "a local file", site: app(`source = "/srv/pkt/rpms/noarch/pkt-app-1.0-1.noarch.rpm"`), plans: "pkt-app 1.0-1 (from 2.0-1)", updated: 1},
		{name: "an unknown name", site: `dnf_package "pkt-none" {}`, fails: "exited with status 1"},
	}
	// Debian's plugins include one that adds a repository of its own.
	if packageShell(t, "need dnf-plugins-core 2>/dev/null && rm -f /usr/lib/python3/*/dnf-plugins/local.py && echo plugin || true") == "" {
		steps = append(steps, packageStep{name: "no plugin", site: app(`action = "lock"`), plans: "versionlock plugin", fails: "versionlock plugin"})
	} else {
		const locks = "rpms; grep ^pkt /etc/dnf/plugins/versionlock.list || true"
		steps = append(steps,
			packageStep{name: "lock", site: app(`action = "lock"`), updated: 1},
			packageStep{name: "a foreign lock", site: app(`version = "2.0"`), fails: "it is held"},
			packageStep{name: "our own lock", site: app("version = \"2.0\"\n" + `action = ["install", "lock"]`), updated: 1,
				probe: locks, want: "pkt-app 2.0,pkt-exim 1,pkt-lib 1.0\npkt-app-0:2.0-1.*"},
			packageStep{name: "unlock and downgrade", site: app("version = \"1.0-1\"\n" + `action = ["unlock", "install"]`), updated: 2,
				probe: locks, want: "pkt-app 1.0,pkt-exim 1,pkt-lib 1.0"})
	}
	runPackageSteps(t, nil, append(steps,
		packageStep{name: "remove", site: app(`action = "remove"`), updated: 1, probe: "rpms", want: "pkt-exim 1,pkt-lib 1.0"},
		packageStep{name: "delete", site: `yum_repository "pkt" { action = "delete" }`, updated: 1, probe: "ls /etc/yum.repos.d"},
	))
}
