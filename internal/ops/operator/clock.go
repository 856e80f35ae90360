package operator

import (
	"time"
	_ "time/tzdata" // for machines that have no zones of their own
)

// A moment is the time as Lua, which has no os library here, sees it.
type moment struct {
	Unix                                   float64
	Year, Month, Day, Hour, Minute, Second int
	Weekday                                string
}

func now(zone *string) (moment, error) {
	t := time.Now().UTC()
	if zone != nil {
		place, err := time.LoadLocation(*zone)
		if err != nil {
			return moment{}, err
		}
		t = t.In(place)
	}
	return moment{float64(t.UnixMilli()) / 1000, t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Weekday().String()}, nil
}
