package cli

import (
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/lamina-mmo/lamina/internal/base/duration"
)

// decodeDuration reads a flag of type time.Duration. Unlike kong's own mapper, it knows days and weeks.
func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	length, err := duration.Parse(text)
	if err != nil {
		return err
	}
	target.SetInt(int64(length))
	return nil
}
