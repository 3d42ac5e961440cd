package packages

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// The tags of OpenPGP packets.
const (
	secretKeyTag = 5
	publicKeyTag = 6
)

// KeyID returns the hexadecimal digits of a fingerprint or key id, in upper
// case, or nothing if text is not written as one.
func KeyID(text string) string {
	id := strings.TrimPrefix(strings.ToUpper(strings.ReplaceAll(text, " ", "")), "0X")
	if strings.Trim(id, "0123456789ABCDEF") != "" || !slices.Contains([]int{8, 16, 40, 64}, len(id)) {
		return ""
	}
	return id
}

// Keyring turns OpenPGP public keys, armoured or binary, into a keyring for apt.
// Given ids from [KeyID], it keeps only the keys whose own fingerprint ends in
// one; a subkey's does not count, since anyone can attach it to another key.
func Keyring(data []byte, ids []string) ([]byte, error) {
	binary, err := dearmor(data)
	if err != nil {
		return nil, err
	}
	var keyring bytes.Buffer
	var found []string
	keep := false
	for packets := packet.NewOpaqueReader(bytes.NewReader(binary)); ; {
		next, err := packets.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped one is a packet that is cut short.
			break
		} else if err != nil {
			return nil, fmt.Errorf("it is not an OpenPGP key: %w", err)
		}
		switch next.Tag {
		case secretKeyTag:
			return nil, errors.New("it holds a private key")
		case publicKeyTag:
			parsed, err := next.Parse()
			key, ok := parsed.(*packet.PublicKey)
			if !ok {
				return nil, fmt.Errorf("it holds a key that cannot be read: %w", err)
			}
			fingerprint := fmt.Sprintf("%X", key.Fingerprint)
			found = append(found, fingerprint)
			keep = len(ids) == 0 || slices.ContainsFunc(ids, func(id string) bool { return strings.HasSuffix(fingerprint, id) })
		}
		if keep {
			_ = next.Serialize(&keyring) // A buffer does not fail.
		}
	}
	switch {
	case found == nil:
		return nil, errors.New("it holds no OpenPGP public key")
	case keyring.Len() == 0:
		return nil, fmt.Errorf("it has the fingerprint %s, and not %s", strings.Join(found, ", "), strings.Join(ids, " or "))
	}
	return keyring.Bytes(), nil
}

// dearmor joins the armoured blocks in data. Binary packets stay as they are.
func dearmor(data []byte) (binary []byte, err error) {
	const begin, packetBit = "-----BEGIN PGP ", 0x80
	blocks := strings.Split(string(data), begin)
	if len(blocks) == 1 || data[0]&packetBit != 0 && !bytes.HasPrefix(data, []byte("\uFEFF")) {
		return data, nil
	}
	for _, text := range blocks[1:] {
		block, err := armor.Decode(strings.NewReader(begin + text))
		if err != nil {
			return nil, fmt.Errorf("its armour is damaged: %w", err)
		}
		body, err := io.ReadAll(block.Body)
		if err != nil {
			return nil, fmt.Errorf("its armour is damaged: %w", err)
		}
		binary = append(binary, body...)
	}
	return binary, nil
}
