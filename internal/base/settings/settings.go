// Package settings declares every setting, and reads them from defaults, a TOML
// file, LAMINA_* variables and --set, in rising priority. It holds no state: a Settings is a
// plain value, which any goroutine may copy and read.
package settings

import "time"

// Settings is the whole configuration of a game server or a center. A field's
// tags give its key, its default, its range and its line in the manual.
type Settings struct {
	Server    Server    `key:"server"`
	Center    Center    `key:"center"`
	Cluster   Cluster   `key:"cluster"`
	Placement Placement `key:"placement"`
	Database  Database  `key:"database"`
	Network   Network   `key:"network"`
	User      User      `key:"user"`
	Actors    Actors    `key:"actors"`
	Limits    Limits    `key:"limits"`
	Clients   Clients   `key:"clients"`
	Account   Account   `key:"account"`
	JWT       JWT       `key:"jwt"`
	Chat      Chat      `key:"chat"`
	Party     Party     `key:"party"`
	World     World     `key:"world"`
	Rooms     Rooms     `key:"rooms"`
	Console   Console   `key:"console"`
	Admin     Admin     `key:"admin"`
	Log       Log       `key:"log"`

	game []assignment // the section [game], which only the game's own struct can check; see ForGame
}

// Server is about one game server.
type Server struct {
	ID           string        `key:"id" default:"server-1" is:"id" doc:"This server's name, unique in the cluster: letters, digits, - and _."`
	Listen       string        `key:"listen" default:"127.0.0.1:7000" is:"listener" doc:"Where clients connect over TCP; empty for nowhere."`
	ListenTLS    string        `key:"listen_tls" is:"listener" doc:"Where clients connect over TLS."`
	ListenWS     string        `key:"listen_ws" is:"listener" doc:"Where clients connect over WebSocket."`
	ListenWSS    string        `key:"listen_wss" is:"listener" doc:"Where clients connect over secure WebSocket."`
	ListenQUIC   string        `key:"listen_quic" is:"listener" doc:"Where clients connect over QUIC, a UDP port."`
	Public       string        `key:"public" is:"public" doc:"How clients are told to reach server.listen: HOST:PORT, or a URL such as tls://HOST:PORT. Empty is the bound address."`
	PublicTLS    string        `key:"public_tls" is:"public" doc:"The same for server.listen_tls."`
	PublicWS     string        `key:"public_ws" is:"public" doc:"The same for server.listen_ws, such as wss://example.com/one behind a balancer that ends TLS."`
	PublicWSS    string        `key:"public_wss" is:"public" doc:"The same for server.listen_wss."`
	PublicQUIC   string        `key:"public_quic" is:"public" doc:"The same for server.listen_quic."`
	Admin        string        `key:"admin" default:"127.0.0.1:7100" is:"address" doc:"Serves /healthz, /readyz and /metrics."`
	Capacity     int           `key:"capacity" default:"10000" min:"1" doc:"The most players on this server."`
	Start        string        `key:"start" default:"active" oneof:"active,passive" doc:"The state to start in. A passive server waits for the center to need it."`
	MoveTimeout  time.Duration `key:"move_timeout" default:"5s" min:"10ms" doc:"How long a redirected client may stay before a drain or a stop closes its connection."`
	LoginQueue   int           `key:"login_queue" default:"1000" min:"0" doc:"Logins that may wait for a place on a full server; further ones get SERVER_FULL."`
	StopTimeout  time.Duration `key:"stop_timeout" default:"20s" min:"100ms" doc:"How long a stop may take to save the players that it has not moved."`
	DrainTimeout time.Duration `key:"drain_timeout" default:"60s" min:"0s" doc:"How long a stop may first spend on moving players away, as long as they keep moving, and on letting rooms finish."`
}

// LongestStop returns how long after its signal a server may still be running.
func (s Server) LongestStop() time.Duration { return s.DrainTimeout + s.StopTimeout + time.Second }

// Center is about one center.
type Center struct {
	ID           string        `key:"id" default:"center-1" is:"id" doc:"This center's name, unique in the cluster."`
	Listen       string        `key:"listen" default:"127.0.0.1:7200" is:"address" doc:"Where the embedded NATS server listens for game servers."`
	ListenRoutes string        `key:"listen_routes" default:"127.0.0.1:7210" is:"address" doc:"Where it listens for other centers, if center.peers names any."`
	Peers        []string      `key:"peers" is:"addresses" doc:"Every center's listen_routes, as HOST:PORT. This center's own may be among them."`
	Admin        string        `key:"admin" default:"127.0.0.1:7102" is:"address" doc:"Serves /healthz, /readyz, /metrics and /scale."`
	Lease        time.Duration `key:"lease" default:"3s" min:"1s" doc:"How long a leader that has died holds up a standby. The same on every node."`
}

// Cluster is about the link between nodes.
type Cluster struct {
	URLs           []string      `key:"urls" default:"nats://127.0.0.1:7200" secret:"true" doc:"Every center's center.listen, or the external NATS servers: nats://HOST:PORT, or tls://HOST:PORT to insist on TLS."`
	Secret         string        `key:"secret" secret:"true" doc:"The credential that all nodes share, of 16 characters or more. Required, except that with cluster.external it is the NATS token, if any."`
	External       bool          `key:"external" default:"false" doc:"cluster.urls is a NATS cluster of your own, and centers embed none. A URL may hold USER:PASSWORD@."`
	Credentials    string        `key:"credentials" doc:"A NATS credentials file, for cluster.external."`
	Prefix         string        `key:"prefix" default:"lamina" is:"id" doc:"The first word of every NATS subject. Games that share a NATS cluster each need their own."`
	CA             string        `key:"ca" doc:"The PEM file of the authority that signs the NATS servers' certificates; empty is the system's. Setting it insists on TLS."`
	Certificate    string        `key:"certificate" doc:"The PEM file of this node's certificate chain. A center's embedded NATS server then speaks only TLS. Other nodes show it if NATS asks."`
	Key            string        `key:"key" doc:"The PEM file of that certificate's private key."`
	RequestTimeout time.Duration `key:"request_timeout" default:"3s" min:"100ms" doc:"How long a request to another node is retried."`
}

// Placement is about how many game servers are active. The leading center reads these.
type Placement struct {
	Auto        bool          `key:"auto" default:"true" doc:"Activate and drain servers as the load changes. If false, the center only reports how many it wants."`
	MinActive   int           `key:"min_active" default:"2" min:"1" max:"10000" doc:"The fewest active servers. lamina dev sets the number that start active."`
	Margin      int           `key:"margin" default:"25" min:"1" max:"1000" doc:"A server is drained only if the rest would do for this many percent more players."`
	ShrinkAfter time.Duration `key:"shrink_after" default:"5m" min:"100ms" doc:"How long a server must have been spare before it is drained."`
}

// Network is about the network layer.
type Network struct {
	Loops          int      `key:"loops" default:"1" min:"1" max:"256" doc:"The number of event loops."`
	Certificate    string   `key:"certificate" doc:"The PEM file of the certificate chain for TLS. It is read again when it changes."`
	Key            string   `key:"key" doc:"The PEM file of the certificate's private key."`
	AllowPlaintext bool     `key:"allow_plaintext" default:"false" doc:"Let server.listen and server.listen_ws, which have no TLS, bind more than loopback."`
	Origins        []string `key:"origins" is:"origins" doc:"The web pages that may open a WebSocket: https://example.com, https://*.example.com or *. Empty is pages from loopback."`
	Proxies        []string `key:"proxies" is:"prefixes" doc:"Addresses and CIDR ranges of balancers, whose connections must start with a PROXY header."`
}

// User is about the user layer.
type User struct {
	Shards         int           `key:"shards" default:"1" min:"1" max:"64" doc:"The number of user loops, over which a game server spreads its players and zones."`
	WriteBehind    time.Duration `key:"write_behind" default:"5s" min:"10ms" doc:"How long write-behind state may stay unsaved: what a crash can lose."`
	OffloadTimeout time.Duration `key:"offload_timeout" default:"15s" min:"10ms" doc:"How long a turn waits for a function that it has given to user.Offload."`
	Watchdog       time.Duration `key:"watchdog" default:"1s" min:"10ms" doc:"How long a handler may block the user loop before its stack is logged."`
}

// Actors is about a game's actors.
type Actors struct {
	PerShard int           `key:"per_shard" default:"200000" min:"1" doc:"The most actors of one kind that are loaded on one shard. At the limit, the one that has been idle longest is unloaded."`
	IdleTime time.Duration `key:"idle_time" default:"5m" min:"100ms" doc:"How long an actor stays loaded without a message, unless its kind sets a time of its own."`
}

// Database is about PostgreSQL.
type Database struct {
	URL                    string        `key:"url" secret:"true" doc:"The PostgreSQL connection string. Required."`
	Migrate                bool          `key:"migrate" default:"true" doc:"Apply pending migrations at start."`
	Workers                int           `key:"workers" default:"4" min:"1" max:"256" doc:"Connections for calls that share commits. A process opens up to twice as many, and one more; a center opens another for its lease."`
	Queue                  int           `key:"queue" default:"32768" min:"1" doc:"The most calls that may wait; further ones get BUSY."`
	StatementTimeout       time.Duration `key:"statement_timeout" default:"5s" min:"10ms" doc:"How long one call may run."`
	LockTimeout            time.Duration `key:"lock_timeout" default:"4s" min:"10ms" doc:"How long one call may wait for a lock."`
	IdleTransactionTimeout time.Duration `key:"idle_transaction_timeout" default:"3s" min:"100ms" doc:"How long a frozen server can hold its locks."`
	KeepReceipts           time.Duration `key:"keep_receipts" default:"15m" min:"1s" doc:"How long a write's outcome is kept for a resend. Longer than account.resume_ttl."`
}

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

// Clients is about the versions of clients.
type Clients struct {
	MinVersion      string `key:"min_version" is:"version" doc:"Clients that state a lower version in their HELLO, or none, are turned away. Empty lets all in."`
	OutdatedMessage string `key:"outdated_message" doc:"What such a client is told, with the code VERSION_MISMATCH. Empty is an English sentence that names the version."`
}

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

// Chat is about chat.
type Chat struct {
	MaxLength      int           `key:"max_length" default:"1000" min:"1" max:"16000" doc:"The most characters in a message."`
	PerSecond      int           `key:"per_second" default:"20" min:"0" doc:"Messages and friend requests that a player may send in a second, over time; 0 is no limit."`
	Burst          int           `key:"burst" default:"200" min:"1" doc:"How many of them a player may send at once."`
	WorldPause     time.Duration `key:"world_pause" default:"0s" min:"0s" doc:"Slow mode: the least time between a player's messages in world chat; 0 is no limit."`
	Inbox          int           `key:"inbox" default:"500" min:"1" max:"10000" doc:"The most whispers kept for a player who is offline."`
	InboxPerSender int           `key:"inbox_per_sender" default:"100" min:"1" doc:"The most of them from one sender."`
	History        int           `key:"history" default:"1000" min:"1" doc:"The most messages in a named channel's history."`
	KeepFor        time.Duration `key:"keep_for" default:"720h" min:"10ms" doc:"How long whispers and history are kept."`
}

// Party is about parties. Game servers apply the rate of invitations, and the center applies the rest.
type Party struct {
	MaxSize     int           `key:"max_size" default:"8" min:"2" max:"200" doc:"The most members in a party."`
	InviteTTL   time.Duration `key:"invite_ttl" default:"60s" min:"10ms" doc:"How long an invitation can be accepted."`
	LeaderGrace time.Duration `key:"leader_grace" default:"30s" min:"10ms" doc:"How long a leader may be offline before a member who is online takes over. The center waits at least 3 s."`

	InvitesPerSecond int `key:"invites_per_second" default:"3" min:"0" doc:"Invitations that an account may send in a second, over time, with bursts of 60, or of max_size if that is larger; 0 is no limit."`
}

// World is about zones and their snapshots.
type World struct {
	TickRate          int  `key:"tick_rate" default:"20" min:"1" max:"100" doc:"Ticks, and so snapshots, a second. The same on every server."`
	SnapshotBytes     int  `key:"snapshot_bytes" default:"1000" min:"64" max:"60000" doc:"The most bytes of entities in one snapshot for a client. Above 1,100 it no longer fits a datagram."`
	InstancesPerShard int  `key:"instances_per_shard" default:"2000" min:"1" max:"3000" doc:"The most instances and overflow copies that live on one shard."`
	StoreZones        bool `key:"store_zones" default:"true" doc:"Whether a stop stores the entities and state of the zones that no other server has taken, for their next start."`
}

// Console is about the operator's Lua console.
type Console struct {
	Socket      string        `key:"socket" doc:"The Unix socket to serve it on; empty for none."`
	Timeout     time.Duration `key:"timeout" default:"5s" min:"10ms" doc:"How long one command, hook or scheduled run may take."`
	MemoryBytes int           `key:"memory_bytes" default:"268435456" min:"134217728" doc:"The memory that one Lua process may take."`
	Scripts     string        `key:"scripts" doc:"A folder of .lua files that a game server runs, and reloads when they change; empty for none."`
}

// Admin is about the admin ports, server.admin and center.admin.
type Admin struct {
	Token string   `key:"token" secret:"true" doc:"The bearer token, of 16 characters or more, for pprof, the admin page, and /metrics and /scale beyond loopback. Empty turns those off."`
	Hosts []string `key:"hosts" doc:"Host names under which the admin page is served, besides localhost and IP addresses."`
}

// Log is about logging.
type Log struct {
	Level  string `key:"level" default:"info" oneof:"trace,debug,info,warn,error" doc:"The least severe level that is written."`
	Format string `key:"format" default:"auto" oneof:"auto,text,json" doc:"auto is text on a terminal and JSON otherwise."`
}

// Rooms is about lockstep matches and hosted maps.
type Rooms struct {
	PerShard int           `key:"per_shard" default:"1000" min:"1" max:"1000" doc:"The most rooms that live on one shard."`
	AwayTime time.Duration `key:"away_time" default:"30s" min:"2s" doc:"How long a member whose client has fallen silent keeps its place."`

	DrainTimeout time.Duration `key:"drain_timeout" default:"15m" min:"0s" doc:"How long a drain waits for the server's rooms and instances to finish. A stop waits for no longer than server.drain_timeout. With 0s, they are ended at once, and that does not count as a failure. lamina dev sets 0s."`
}
