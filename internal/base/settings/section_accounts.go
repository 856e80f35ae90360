package settings

import "time"

// Account is about logins.
type Account struct {
	Linger    time.Duration `key:"linger" default:"30s" min:"0s" doc:"How long a player stays on its server after its connection drops."`
	ResumeTTL time.Duration `key:"resume_ttl" default:"10m" min:"1s" doc:"How long a resume token outlives its player's session on a server."`

	MinPassword    int           `key:"min_password" default:"8" min:"1" max:"256" doc:"The fewest characters in a new password. Passwords that are stored keep working."`
	TokenPasswords bool          `key:"token_passwords" default:"false" doc:"Let an account that signs in with a token also set and use a password, which bypasses that sign-in."`
	NameHold       time.Duration `key:"name_hold" default:"720h" min:"0s" doc:"How long after a rename nobody else can take the old name."`
}

// JWT is about logging in with a signed token. Any one source of keys turns it on.
type JWT struct {
	Secret   string `key:"secret" secret:"true" doc:"The shared key of HMAC-signed tokens, of 32 characters or more."`
	KeyFile  string `key:"key_file" doc:"A file with the signer's RSA, ECDSA or Ed25519 public key, in PEM."`
	JWKSURL  string `key:"jwks_url" doc:"Where the signer publishes its keys; https unless on loopback."`
	Issuer   string `key:"issuer" doc:"The iss that a token must have. Required with jwks_url."`
	Audience string `key:"audience" doc:"The aud that a token must have, or a comma-separated list of accepted values. Required with jwks_url."`
}
