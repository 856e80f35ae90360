package calendar

import (
	"slices"
	"strconv"
	"strings"
)

const lateSunday = 7

var weekdayNames = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}

// withSundayAsZero rewrites the weekdays of a cron line that begins with its zone. The library knows
// Sunday only as day 0, so it would refuse "7", "5-7" and "FRI-SUN".
func withSundayAsZero(line string) string {
	const weekdayField = 5
	fields := strings.Fields(line)
	if len(fields) != weekdayField+1 {
		return line
	}
	items := strings.Split(fields[weekdayField], ",")
	for i, item := range items {
		items[i] = spellOut(item)
	}
	fields[weekdayField] = strings.Join(items, ",")
	return strings.Join(fields, " ")
}

// spellOut lists the days of an item that has Sunday at the end of the week: "5-7" becomes "5,6,0".
// It leaves any other item for the library to read or refuse.
func spellOut(item string) string {
	span, stepText, hasStep := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first, last, step := weekday(from), weekday(to), 1
	if hasStep {
		step, _ = strconv.Atoi(stepText)
	}
	if last == 0 && first > 0 {
		last = lateSunday
	}
	if last != lateSunday || first < 0 || step < 1 {
		return item
	}
	var days []string
	for day := first; day <= last; day++ {
		if (day-first)%step == 0 {
			days = append(days, strconv.Itoa(day%lateSunday))
		}
	}
	return strings.Join(days, ",")
}

// weekday returns a number from 0 to 7, or -1 if the text names no day.
func weekday(text string) int {
	if day, err := strconv.Atoi(text); err == nil && day >= 0 && day <= lateSunday {
		return day
	}
	return slices.Index(weekdayNames, strings.ToUpper(text))
}
