//go:build system

package resources_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

const archivedTree = `mkdir -p app/bin app/empty; cd app
	seq 50000 >big; echo run >bin/tool; chmod 4777 bin/tool; ln -s ../big bin/link; ln big hard
	echo x >"$(printf 'caf\351')"; echo x >$(printf %0200d 1); truncate -s 1M sparse
	touch -d @1000000000 big; chown -hR 4242:4242 .; chmod 4777 bin/tool; cd ..
	`

func TestArchiveFileFormats(t *testing.T) {
	resourcetest.InContainer(t)
	siteOf(t, "").Sh("apt-get -qq update; apt-get -qq install xz-utils zstd bzip2 zip")
	for _, command := range []string{
		"tar -cSf a app", "tar --format=pax -czf a app", "tar -cJf a app", "tar -cjf a app", "tar --zstd -cf a app",
		"tar -c app | pzstd -q >a", "zip -qry - app >a",
	} {
		t.Run(command, func(t *testing.T) {
			resourcetest.Run(t, resources.Builtin(), resourcetest.Case{
				Site:  "archive_file \"a\" {\ndestination = \"out\"\nstrip_components = 1\n}",
				Setup: archivedTree + command,
				Check: `diff -r --no-dereference app out; test -z "$(find out ! -uid 0)"
					test "$(stat -c %a out/bin/tool) $(stat -c %Y out/big)" = "755 1000000000"`,
				Drifts: []string{"rm -r out/bin out/hard"},
			})
			s := siteOf(t, "%s", extractionOf("a"))
			s.Sh(archivedTree + command + "; truncate -s $(($(stat -c %s a) / 2)) a")
			s.Apply().Fails("cannot be read to its end")
		})
	}
}

func TestArchiveFileOwner(t *testing.T) {
	resourcetest.InContainer(t)
	const owned = "archive_file \"a\" {\ndestination = \"out\"\nowner = \"nobody\"\ngroup = \"nogroup\"\n}"
	const allOwned = `test -e out/app/big; test -z "$(find out ! -user nobody -o ! -group nogroup)"; test -z "$(find outside ! -user root)"`
	resourcetest.Run(t, resources.Builtin(), resourcetest.Case{
		Site:  owned,
		Setup: archivedTree + "tar -cf a app; mkdir outside; touch outside/tool",
		Check: allOwned,
		Drifts: []string{
			"chown -hR root out", "ln -f outside/tool out/app/bin/tool", `ln -sf "$DIR/outside/tool" out/app/sparse`,
		},
	})

	s := siteOf(t, "%s", extractionOf("a"))
	s.Sh(archivedTree + "tar -cf a app; mkdir outside; touch outside/tool")
	s.Apply().OK()
	s.Write("out/app/bin/tool", "edited")
	s.Write("site.hcl", owned)
	s.Apply().OK()
	wantOutput(t, s, allOwned+"; cat out/app/bin/tool", "edited")

	s.Sh("rm -r out/app/bin; ln -s ../../outside out/app/bin")
	s.Apply().Fails("not a directory inside")
	wantOutput(t, s, "find outside ! -user root; ls outside", "tool")
}
