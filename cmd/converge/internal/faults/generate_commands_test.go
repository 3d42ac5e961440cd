package faults

import "fmt"

// execute returns a command that writes its name in the ledger, and then makes a
// file. It uses only the shell's built-ins, so it ends when its shell does.
func (g *generator) execute(parent *declaration) (d *declaration, made string) {
	d = g.declare(parent, "execute", "run")
	d.mark, made = d.name, tree+"/by-"+d.name
	script := fmt.Sprintf("echo %s >> %s; : >> %s", d.name, ledger, made)
	if g.oneIn(6) {
		g.flaky = append(g.flaky, d.name)
		script = fmt.Sprintf("test -e %s/%s || { echo > %[1]s/%[2]s; exit 1; }; %s", tried, d.name, script)
		if g.oneIn(4) {
			d.add("retries = 1").add("retry_delay = 0")
		}
	}
	return d.add("command = %q", script), made
}

// handler returns a command that waits for a notification.
func (g *generator) handler(parent *declaration) *declaration {
	d, _ := g.execute(parent)
	switch g.wait(d); g.IntN(10) {
	case 0:
		return d.add("not_if = true")
	case 1:
		d.add(`not_if = "false"`)
	}
	d.unconditional = true
	return g.blindGuard(d)
}

// command returns a command that runs in its own place. Most run only once: one
// that notifies in every run would hide a lost notification.
func (g *generator) command(parent *declaration) *declaration {
	if parent == nil && g.oneIn(8) {
		// A kill makes it owe what it never sends when left alone, so it is mute.
		d := g.declare(nil, "execute", "run")
		d.mark, d.mute, d.unconditional = d.name, true, true
		return d.add(`command = "echo %s >> %s; false"`, d.name, ledger).add("ignore_failure = true")
	}
	d, made := g.execute(parent)
	switch g.IntN(6) {
	case 0:
		d.unconditional = true
	case 1, 2:
		d.blind = true
		d.add(`not_if = "test -e %s"`, made)
	default:
		d.add("creates = %q", made)
	}
	return g.blindGuard(d)
}
