// Package hardship has only tests. They run the real binary on a difficult host
// and on bad input.
package hardship
