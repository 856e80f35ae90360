package gamedata

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateOrders is a set of the orders in which a date such as 01/02/2024 may be written.
type dateOrders uint8

const (
	dayFirst dateOrders = 1 << iota
	monthFirst
)

var (
	yearFirstDate = regexp.MustCompile(`^(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)(?:$|T|,? )(.*)$`)
	yearLastDate  = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:$|T|,? )(.*)$`)
	// namedMonthDate splits a date with an English month from the time after it.
	namedMonthDate = regexp.MustCompile(`^(.*[A-Z]{3}.*?\d{4})(?:$|,? )(.*)$`)

	namedMonthLayouts = []string{"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Monday, January 2, 2006", "Monday, 2 January 2006"}
	clockLayouts      = []string{"", "15:04:05", "15:04", "15:04:05Z07:00", "15:04Z07:00", "15:04:05Z0700", "15:04:05Z07",
		"15:04:05 Z07:00", "15:04:05 Z0700", "15:04:05 UTC", "15:04 UTC", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
)

func normalizeDate(text string) string {
	return strings.ToUpper(strings.Join(strings.Fields(text), " "))
}

// provenDateOrder returns the order of a date that can be read in only one order, as 13/02/2024 can.
func provenDateOrder(text string) dateOrders {
	match := yearLastDate.FindStringSubmatch(normalizeDate(text))
	if match == nil {
		return 0
	}
	first, _ := strconv.Atoi(match[1])
	second, _ := strconv.Atoi(match[3])
	switch {
	case first > 12 && second <= 12:
		return dayFirst
	case second > 12 && first <= 12:
		return monthFirst
	}
	return 0
}

// readTime reads a date, with or without a time of day. A time without a zone is in UTC.
// The orders are those that the other dates of the column prove.
func readTime(c cell, orders dateOrders) (time.Time, error) {
	const fix = "write it as 2024-12-31 or 2024-12-31 18:30"
	if c.isStoredNumber() {
		return time.Time{}, fmt.Errorf("the cell holds the number %s and not a date: format it as a date, or %s", c.text, fix)
	}
	text := normalizeDate(c.text)
	var date, clock string
	layouts := []string{"2006-1-2"}
	if match := yearFirstDate.FindStringSubmatch(text); match != nil {
		date, clock = match[1]+"-"+match[2]+"-"+match[3], match[4]
	} else if match := yearLastDate.FindStringSubmatch(text); match != nil {
		day, month, year := match[1], match[3], match[4]
		if own := provenDateOrder(text); own != 0 {
			orders = own
		}
		switch {
		case len(year) == 2:
			return time.Time{}, fmt.Errorf("%s is ambiguous, because its year has only two digits: %s", quote(c.text), fix)
		case orders == monthFirst:
			day, month = month, day
		case orders == dayFirst, strings.TrimLeft(day, "0") == strings.TrimLeft(month, "0"):
		case orders == 0 && match[2] == ".": // The countries that write dates with points put the day first.
		default:
			return time.Time{}, fmt.Errorf("%s is ambiguous, because the day or the month may come first, and the column's other dates do not settle it: %s", quote(c.text), fix)
		}
		date, clock = year+"-"+month+"-"+day, match[5]
	} else if match := namedMonthDate.FindStringSubmatch(text); match != nil {
		date, clock, layouts = match[1], match[2], namedMonthLayouts
	} else {
		date, layouts = text, []string{"20060102", "20060102T150405", "20060102T150405Z0700"}
	}

	day, dayFits := parseAny(layouts, date)
	at, clockFits := parseAny(clockLayouts, clock)
	if !dayFits || !clockFits {
		return time.Time{}, fmt.Errorf("%s is not a date: %s", quote(c.text), fix)
	}
	if clock == "" {
		return day.UTC(), nil
	}
	return time.Date(day.Year(), day.Month(), day.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), at.Location()).UTC(), nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		// Parse would use the machine's own zone, with its history, if the offset matched it.
		if parsed, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}
