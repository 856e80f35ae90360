package settings

import "time"

// Account is about logins.
type Account struct {
	Linger    time.Duration `key:"linger" default:"30s" min:"0s" doc:"How long a player stays on its server after its connection drops."`
	ResumeTTL time.Duration `key:"resume_ttl" default:"10m" min:"1s" doc:"How long a resume token outlives its player's stay on a server."`
}

// JWT is about logging in with a signed token. Any one source of keys turns it on.
type JWT struct {
	Secret   string `key:"secret" secret:"true" doc:"The shared key of HMAC-signed tokens, of 32 characters or more."`
	KeyFile  string `key:"key_file" doc:"A file with the signer's RSA, ECDSA or Ed25519 public key, in PEM."`
	JWKSURL  string `key:"jwks_url" doc:"Where the signer publishes its keys; https unless on loopback."`
	Issuer   string `key:"issuer" doc:"The iss that a token must have. Required with jwks_url."`
	Audience string `key:"audience" doc:"The aud that a token must have. Required with jwks_url."`
}
