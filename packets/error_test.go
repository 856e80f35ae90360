package packets_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/lamina-mmo/lamina/packets"
)

type declaredError struct{}

func (declaredError) Error() string                   { return "declared" }
func (declaredError) Refusal() (code, message string) { return "NOT_ENOUGH_GOLD", "too poor" }

func TestRefusalsAreFoundThroughWrapping(t *testing.T) {
	for err, want := range map[error]string{
		nil:    "",
		io.EOF: "",
		fmt.Errorf("sending: %w", packets.Errorf(packets.Busy, "later")): packets.Busy,
		fmt.Errorf("paying: %w", declaredError{}):                        "NOT_ENOUGH_GOLD",
	} {
		if got := packets.CodeOf(err); got != want {
			t.Errorf("the code of %v is %q, want %q", err, got, want)
		}
	}
	if got := packets.RefusalOf(declaredError{}).Error(); got != "NOT_ENOUGH_GOLD: too poor" {
		t.Errorf("the refusal reads %q", got)
	}
}

func TestErrorsAreComparedByCode(t *testing.T) {
	err := packets.Errorf(packets.NotFound, "no player %q", "Ann")
	if !errors.Is(err, &packets.Error{Code: packets.NotFound}) || errors.Is(err, &packets.Error{Code: packets.Busy}) {
		t.Errorf("%v does not match its code alone", err)
	}
}
