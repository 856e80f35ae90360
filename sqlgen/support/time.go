package support

import (
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Infinity and NegativeInfinity stand for PostgreSQL's infinity and -infinity
// in a date or a timestamp. They lie beyond every time that it can store, so
// Before and After order them as SQL does. Test for them with Equal.
var (
	Infinity         = time.Date(9_999_999, 1, 1, 0, 0, 0, 0, time.UTC)
	NegativeInfinity = time.Date(-9_999_999, 1, 1, 0, 0, 0, 0, time.UTC)
)

// The codecs of dates and timestamps, and of their ranges.
var (
	Date        = timeOf(pgtype.DateOID, pgtype.DateArrayOID)
	Timestamp   = timeOf(pgtype.TimestampOID, pgtype.TimestampArrayOID)
	Timestamptz = timeOf(pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID)

	DateRange = timeRange(Date, pgtype.DaterangeOID, pgtype.DaterangeArrayOID)
	TsRange   = timeRange(Timestamp, pgtype.TsrangeOID, pgtype.TsrangeArrayOID)
	TstzRange = timeRange(Timestamptz, pgtype.TstzrangeOID, pgtype.TstzrangeArrayOID)

	DateMultirange = timeMultirange(DateRange, pgtype.DatemultirangeOID)
	TsMultirange   = timeMultirange(TsRange, pgtype.TsmultirangeOID)
	TstzMultirange = timeMultirange(TstzRange, pgtype.TstzmultirangeOID)
)

// A moment is what pgx scans into, as it refuses to put infinity in a time.Time.
type moment struct{ at time.Time }

func (m *moment) ScanDate(v pgtype.Date) error { return m.set(v.Time, v.InfinityModifier) }

func (m *moment) ScanTimestamp(v pgtype.Timestamp) error { return m.set(v.Time, v.InfinityModifier) }

func (m *moment) ScanTimestamptz(v pgtype.Timestamptz) error {
	return m.set(v.Time, v.InfinityModifier)
}

func (m *moment) set(at time.Time, modifier pgtype.InfinityModifier) error {
	switch modifier {
	case pgtype.Infinity:
		m.at = Infinity
	case pgtype.NegativeInfinity:
		m.at = NegativeInfinity
	default:
		m.at = at
	}
	return nil
}

func timeOf(oid, arrayOID uint32) Codec[time.Time] {
	asTime := func(m moment) time.Time { return m.at }
	return converted(builtin[moment](oid, arrayOID), asTime, func(at time.Time) (any, error) {
		switch {
		case at.Equal(Infinity):
			return "infinity", nil
		case at.Equal(NegativeInfinity):
			return "-infinity", nil
		case oid == pgtype.TimestampOID:
			// A timestamp has no zone and is read as UTC, so it is written in UTC. A date is not
			// an instant, and stays the day that the time shows in its own zone.
			at = at.UTC()
		}
		return builtinText(oid, at)
	})
}

func timeRange(bound Codec[time.Time], oid, arrayOID uint32) Codec[pgtype.Range[time.Time]] {
	return converted(builtin[pgtype.Range[moment]](oid, arrayOID), boundsAsTimes, RangeOf(bound).encode)
}

func timeMultirange(element Codec[pgtype.Range[time.Time]], oid uint32) Codec[pgtype.Multirange[pgtype.Range[time.Time]]] {
	type multirange = pgtype.Multirange[pgtype.Range[time.Time]]
	moments := knownMultirange(builtin[pgtype.Range[moment]](element.oid, element.arrayOID), oid)
	asTimes := func(scanned pgtype.Multirange[pgtype.Range[moment]]) multirange {
		ranges := make(multirange, len(scanned))
		for i, r := range scanned {
			ranges[i] = boundsAsTimes(r)
		}
		return ranges
	}
	return converted(moments, asTimes, MultirangeOf(element).encode)
}

func boundsAsTimes(r pgtype.Range[moment]) pgtype.Range[time.Time] {
	return pgtype.Range[time.Time]{Lower: r.Lower.at, Upper: r.Upper.at, LowerType: r.LowerType, UpperType: r.UpperType, Valid: r.Valid}
}

// converted returns a codec that reads as c does and then converts, and that writes with encode.
func converted[From, To any](c Codec[From], convert func(From) To, encode func(To) (any, error)) Codec[To] {
	return Codec[To]{
		oid:      c.oid,
		arrayOID: c.arrayOID,
		encode:   encode,
		target: func() (any, func() (To, bool, error)) {
			dest, read := c.target()
			return dest, func() (To, bool, error) {
				value, null, err := read()
				return convert(value), null, err
			}
		},
	}
}
