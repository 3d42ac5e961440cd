package packages

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	fingerprintOne = "15805BC7B4FE509E696DAA4417F37B0A4BA9525D"
	fingerprintTwo = "4BDBE3341D0857C6CE36D1E608B141AC990F7F02"
)

func TestKeyring(t *testing.T) {
	binary, one, two := recorded(t, "key-one.gpg"), recorded(t, "key-one.asc"), recorded(t, "key-two.asc")
	want, err := Keyring([]byte(binary), nil)
	if err != nil || len(want) != len(binary) {
		t.Fatalf("got %d of %d bytes, %v", len(want), len(binary), err)
	}
	tests := map[string]struct{ data, id, err string }{
		"armoured":         {data: one},
		"inside a page":    {data: "\uFEFF<pre>\r\n" + strings.ReplaceAll(one, "\n", "\r\n") + "</pre>"},
		"one of two":       {data: two + one, id: fingerprintOne},
		"by long id":       {data: one + two, id: KeyID("0x17f37b0a4ba9525d")},
		"another key":      {two, fingerprintOne, "it has the fingerprint " + fingerprintTwo + ", and not " + fingerprintOne},
		"nothing":          {err: "it holds no OpenPGP public key"},
		"cut short":        {data: binary[:80], err: "it is not an OpenPGP key: unexpected EOF"},
		"a private key":    {data: "\xc5\x01\x04", err: "it holds a private key"},
		"a page with none": {data: "<html>", err: "it is not an OpenPGP key: openpgp: invalid data: tag byte does not have MSB set"},
	}
	for name, test := range tests {
		got, err := Keyring([]byte(test.data), strings.Fields(test.id))
		if err != nil || test.err != "" {
			if err == nil || err.Error() != test.err {
				t.Errorf("%s: want the error %q, got %v", name, test.err, err)
			}
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func FuzzKeyring(f *testing.F) {
	f.Add([]byte(recorded(f, "key-one.gpg")))
	f.Add([]byte(recorded(f, "key-one.asc") + recorded(f, "key-two.asc")))
	f.Fuzz(func(t *testing.T, data []byte) {
		keyring, err := Keyring(data, nil)
		if err != nil {
			return
		}
		if again, err := Keyring(keyring, nil); err != nil || !bytes.Equal(again, keyring) {
			t.Errorf("a keyring does not read back as itself: %v", err)
		}
	})
}
