package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/tools/packetrecord"
	"github.com/lamina-mmo/lamina/packets/packetgen"
)

// NextPacketID returns the next free packet id of the module that holds dir. The id after it is free too, for an ACK.
func NextPacketID(ctx context.Context, dir string) (int, error) {
	_, schemas, err := new(Generator).findTargets(dir)
	if err != nil {
		return 0, err
	}
	module, err := schemas.module(ctx)
	if err != nil {
		return 0, err
	}
	id, ok := module.FreeIDs().Take(2)
	if !ok {
		return 0, errors.New("no two neighbouring packet ids are free")
	}
	return id, nil
}

// offerIDs adds a free id to each line of a schema's error that calls for one. Each packet is offered its own.
func offerIDs(problems error, module packetrecord.Module) error {
	joined, ok := problems.(interface{ Unwrap() []error })
	if !ok {
		return problems
	}
	free, offers := module.FreeIDs(), map[string]string{}
	lines := slices.Clone(joined.Unwrap())
	for i, line := range lines {
		if problem, ok := errors.AsType[*packetgen.IDError](line); ok {
			if offers[problem.Packet] == "" {
				offers[problem.Packet] = offerID(problem.Packet, free)
			}
			lines[i] = fmt.Errorf("%w (%s)", line, offers[problem.Packet])
		}
	}
	return errors.Join(lines...)
}

func offerID(packet string, free *packetrecord.FreeIDs) string {
	if strings.HasSuffix(packet, "_REQ") {
		if id, ok := free.Take(2); ok {
			return fmt.Sprintf("%d is free, and %d for the ACK", id, id+1)
		}
	} else if id, ok := free.Take(1); ok {
		return fmt.Sprintf("%d is free", id)
	}
	return "no id is free"
}
