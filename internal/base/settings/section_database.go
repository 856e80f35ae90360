package settings

import "time"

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
