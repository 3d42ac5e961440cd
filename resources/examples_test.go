package resources_test

import (
	"testing"

	"github.com/converge/converge/engine/resource/resourcetest"
	"github.com/converge/converge/resources"
)

func TestEveryTypeIsDocumented(t *testing.T) {
	referredTo := resourcetest.Files{"templates/app.conf.tpl": "port = ${port}\n", "files/rotate.sh": "", "postscripts/syslog": "", "postscripts/setupntp": "", "files/conf.d/site.conf": ""}
	for _, documented := range resources.Builtin() {
		t.Run(documented.Name, func(t *testing.T) {
			for _, action := range documented.Actions {
				if action.Doc == "" {
					t.Errorf("the action %s has no doc", action.Name)
				}
			}
			resourcetest.CompileExample(t, resources.Builtin(), documented, referredTo)
		})
	}
}
