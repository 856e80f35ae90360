// Package scrape reads the pages and the metrics on a node's admin port. It
// holds no state, and runs on its caller's goroutine.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const maxPageBytes = 16 << 20

// ErrUnauthorized means that the node wants its admin.token.
var ErrUnauthorized = errors.New("the answer was 401 Unauthorized")

// transport ignores any HTTP proxy. It asks for no compression, because a
// compressor would add to the memory of a node that is being measured.
var transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

// Page returns the body of a page. If the status is not 200, it also returns an error.
func Page(ctx context.Context, admin, token, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+admin+path, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	page := string(body)
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		err = ErrUnauthorized
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("the answer was %s: %.200s", response.Status, strings.TrimSpace(page))
	}
	return page, err
}

// Metrics are values by series, such as `lamina_network_closes_total{reason="IDLE"}`.
type Metrics map[string]float64

// ParseMetrics reads the page /metrics.
func ParseMetrics(page string) Metrics {
	metrics := Metrics{}
	for line := range strings.Lines(page) {
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[space+1:]), 64)
		if err == nil && space > 0 && line[0] != '#' {
			metrics[line[:space]] = value
		}
	}
	return metrics
}

// Require returns an error unless there is a series for each of the names.
func (m Metrics) Require(names ...string) error {
	for _, name := range names {
		if _, found := m[name]; !found {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return nil
}

// Sum adds up a metric over all its labels.
func (m Metrics) Sum(name string) (sum float64) {
	for series, value := range m {
		if series == name || strings.HasPrefix(series, name+"{") {
			sum += value
		}
	}
	return sum
}
