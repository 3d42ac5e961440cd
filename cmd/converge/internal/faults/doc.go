// Package faults has only tests. On seeded, generated sites they check that no
// notification is lost and no file is half-written when converge is killed, and
// that why-run tells the truth.
//
// The flags -kills and -sites say how much to try; make soak raises both. A
// subtest is named after its seed, so -run repeats a site.
package faults
