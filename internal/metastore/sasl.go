package metastore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"lakecomb/internal/table"
)

// Each message of Thrift's SASL handshake is a status, a length and a token.
const (
	saslStart    = 1
	saslOK       = 2
	saslComplete = 5
	maxSASLToken = 1 << 20
	// noProtection is the bit by which the two sides agree to sign and encrypt nothing after the handshake.
	noProtection = 1
)

// authenticate is the GSSAPI mechanism of RFC 4752. The server proves itself by signing its offer with the session's key.
func authenticate(connection io.ReadWriter, session *client.Client, service string) error {
	ticket, key, err := session.GetServiceTicket(service)
	if err != nil {
		return fmt.Errorf("Kerberos gave no ticket for %s: %w", service, err) //nolint:staticcheck // it is a name
	}
	request, err := spnego.NewKRB5TokenAPREQ(session, ticket, key, []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}, nil)
	if err != nil {
		return err
	}
	token, err := request.Marshal()
	if err != nil {
		return err
	}
	challenge, err := converse(connection, saslOK, appendMessage(appendMessage(nil, saslStart, []byte("GSSAPI")), saslOK, token))
	if err != nil {
		return err
	}
	var offer gssapi.WrapToken
	if err := offer.Unmarshal(challenge, true); err != nil {
		return err
	}
	if valid, _ := offer.Verify(key, keyusage.GSSAPI_ACCEPTOR_SEAL); !valid || len(offer.Payload) != 4 {
		return errors.New("the server did not prove that it is " + service)
	}
	if offer.Payload[0]&noProtection == 0 {
		return table.Unsupportedf("it insists on signed or encrypted calls (hadoop.rpc.protection), which are not supported")
	}
	choice, err := gssapi.NewInitiatorWrapToken([]byte{noProtection, 0, 0, 0}, key)
	if err != nil {
		return err
	}
	if token, err = choice.Marshal(); err != nil {
		return err
	}
	_, err = converse(connection, saslComplete, appendMessage(nil, saslComplete, token))
	return err
}

func appendMessage(out []byte, status byte, token []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(out, status), uint32(len(token))), token...)
}

// converse sends some messages, and returns the token of the answer, which must have a status.
func converse(connection io.ReadWriter, status byte, messages []byte) ([]byte, error) {
	if _, err := connection.Write(messages); err != nil {
		return nil, err
	}
	var head [5]byte
	_, err := io.ReadFull(connection, head[:])
	length := binary.BigEndian.Uint32(head[1:])
	if err != nil || length > maxSASLToken {
		return nil, errors.New("it does not answer Kerberos; check hive.metastore.sasl.enabled")
	}
	token := make([]byte, length)
	if _, err := io.ReadFull(connection, token); err != nil {
		return nil, err
	}
	if head[0] != status {
		return nil, fmt.Errorf("it refused the Kerberos ticket: %.200q", token)
	}
	return token, nil
}
