-- A double-gold weekend: those who join on Saturday or Sunday, UTC, start with twice
-- the gold. game/grants.go reads the flag. Copy this file into the folder that
-- console.scripts names; no restart is needed.

local function follow_the_calendar()
  local day = clock.now().weekday
  local rate = (day == "Saturday" or day == "Sunday") and 2 or 1
  if (flags.get("gold_rate") or 1) ~= rate then
    flags.set("gold_rate", rate)
  end
  return rate
end

-- Also at load, in case no server was running at midnight.
follow_the_calendar()

schedule.cluster("midnight", "0 0 * * SAT,MON", function()
  if follow_the_calendar() > 1 then
    chat.announce("Double-gold weekend! New players start with twice the gold.")
  else
    chat.announce("The double-gold weekend is over.")
  end
end)
