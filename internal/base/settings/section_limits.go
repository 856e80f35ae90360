package settings

import "time"

// Limits bound what one client can cost.
type Limits struct {
	Connections           int           `key:"connections" default:"0" min:"0" doc:"The most connections in all; 0 is server.capacity plus a quarter, and at least 1,000 more."`
	ConnectionsPerAddress int           `key:"connections_per_address" default:"1000" min:"0" doc:"The most connections from one IPv4 address or IPv6 /64; 0 is no limit."`
	TLSHandshakes         int           `key:"tls_handshakes" default:"512" min:"1" doc:"TLS handshakes in progress at once; further ones wait."`
	BufferBytes           int           `key:"buffer_bytes" default:"67108864" min:"1048576" doc:"Incomplete frames and unsent bytes of all connections together; past it, those that hold most are dropped."`
	RequestsPerSecond     int           `key:"requests_per_second" default:"500" min:"0" doc:"For each connection, with bursts of two seconds' worth; 0 is no limit."`
	BytesPerSecond        int           `key:"bytes_per_second" default:"1048576" min:"0" doc:"For each connection, with bursts of two seconds' worth; 0 is no limit."`
	FrameBytes            int           `key:"frame_bytes" default:"65536" min:"256" max:"8388608" doc:"The largest body that a client may send."`
	BacklogBytes          int           `key:"backlog_bytes" default:"1048576" min:"4096" doc:"Unsent bytes after which a client that does not read is dropped."`
	Mailbox               int           `key:"mailbox" default:"256" min:"1" max:"1024" doc:"Requests that may wait for one player; further ones get BUSY."`
	RequestWait           time.Duration `key:"request_wait" default:"1s" min:"0s" doc:"How long requests may queue for the user loop or in a mailbox before new ones get BUSY. 0s is no limit."`
	DatabaseTime          time.Duration `key:"database_time" default:"100ms" min:"0s" doc:"How much of PostgreSQL's time one account's requests may take in a second, with bursts of ten seconds' worth. 0s is no limit."`
	HandshakeTimeout      time.Duration `key:"handshake_timeout" default:"10s" min:"10ms" doc:"From connecting to HELLO, with any PROXY header, TLS handshake and WebSocket upgrade."`
	LoginTimeout          time.Duration `key:"login_timeout" default:"60s" min:"10ms" doc:"From HELLO to a LOGIN or RESUME that succeeds."`
	IdleTimeout           time.Duration `key:"idle_timeout" default:"45s" min:"30ms" doc:"Silence after which a connection is closed. The heartbeat is a third of it."`
	Exempt                []string      `key:"exempt" is:"prefixes" doc:"Addresses and CIDR ranges that no per-address limit applies to. lamina dev sets loopback."`
	AccountFailures       int           `key:"account_failures" default:"10" min:"1" doc:"Wrong passwords that one address may try on one account in failure_window. All the addresses that are new to the account share a limit of five times as many."`
	AddressFailures       int           `key:"address_failures" default:"500" min:"1" doc:"Failed logins that one address is allowed in failure_window."`
	FailureWindow         time.Duration `key:"failure_window" default:"5m" min:"100ms" doc:"The time over which failed logins are forgiven, evenly."`
	AddressAccounts       int           `key:"address_accounts" default:"500" min:"0" doc:"Accounts that one address may make in an hour; 0 is no limit."`
	AddressHashes         int           `key:"address_hashes" default:"1000" min:"0" doc:"How many password checks and changes one address may cause in five minutes; 0 is no limit."`
	AccountLogins         int           `key:"account_logins" default:"120" min:"0" doc:"Logins to one account in a minute, including resumes that load the player. Password logins have a separate count, in which each counts as four; 0 is no limit."`
	Hashes                int           `key:"hashes" default:"2" min:"1" doc:"Password hashes computed at once; each takes 19 MiB."`
}
