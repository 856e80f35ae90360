package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const minSecretLength = 16

// crossCheck finds a required setting that is missing, and settings that contradict each other.
func (l loader) crossCheck(s Settings) error {
	limits := s.Limits
	switch {
	case s.Database.KeepReceipts <= s.Account.ResumeTTL:
		return fmt.Errorf("%s must be longer than %s, or a resent write could run twice",
			l.describe("database.keep_receipts"), l.describe("account.resume_ttl"))
	case limits.FrameBytes > limits.BacklogBytes:
		return fmt.Errorf("%s must not exceed %s, or one answer could drop its client",
			l.describe("limits.frame_bytes"), l.describe("limits.backlog_bytes"))
	// A low rate is allowed while frame_bytes has its default. The rate then limits the size of frames too.
	case l.origins["limits.frame_bytes"] != "" && limits.BytesPerSecond != 0 && limits.FrameBytes/2 > limits.BytesPerSecond:
		return fmt.Errorf("%s must not exceed twice %s, or the largest frame could never pass",
			l.describe("limits.frame_bytes"), l.describe("limits.bytes_per_second"))
	case s.Database.URL == "":
		return l.missing("database.url")
	case s.Cluster.Secret == "" && !s.Cluster.External:
		return l.missing("cluster.secret")
	case len(s.Cluster.Secret) < minSecretLength && !s.Cluster.External:
		return fmt.Errorf("%s: cluster.secret must have %d characters or more", l.origins["cluster.secret"], minSecretLength)
	case s.Admin.Token != "" && len(s.Admin.Token) < minSecretLength:
		return fmt.Errorf("%s: admin.token must have %d characters or more", l.origins["admin.token"], minSecretLength)
	case len(s.Cluster.URLs) == 0:
		return l.missing("cluster.urls")
	case (s.Cluster.Certificate == "") != (s.Cluster.Key == ""):
		return errors.New("cluster.certificate and cluster.key must be set together")
	case s.Cluster.Credentials != "" && !s.Cluster.External:
		return fmt.Errorf("%s needs cluster.external: a center's own NATS server takes only cluster.secret", l.describe("cluster.credentials"))
	}
	if err := CheckDatabaseURL(s.Database.URL); err != nil {
		return fmt.Errorf("%s: database.url %w", l.origins["database.url"], err)
	}
	return nil
}

// describe names a setting that is no secret, with its value and its origin.
func (l loader) describe(key string) string {
	f, _ := l.find(key)
	return fmt.Sprintf("%s (%v, from %s)", key, f.value, cmp.Or(l.origins[key], "the defaults"))
}

func (l loader) missing(key string) error {
	f, _ := l.find(key)
	return fmt.Errorf("%s is required: put it in the --config file, or set %s", key, f.variable())
}

// CheckDatabaseURL says what is wrong with a connection string; the caller puts the setting's name in
// front. It does not pass on pgx's own message, which can hold a part of the password.
func CheckDatabaseURL(url string) error {
	_, err := pgconn.ParseConfig(url)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("names a file that cannot be read: %w", pathErr)
	}
	if err != nil || strings.TrimSpace(url) == "" {
		return errors.New("is not a valid connection string: write postgres://USER:PASSWORD@HOST:5432/DATABASE, percent-encoding any punctuation in the password")
	}
	return nil
}
