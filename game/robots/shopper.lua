-- Robots that heal, shop and whisper, and check what comes of it:
--   lamina loadtest --addr 127.0.0.1:7000 --script game/robots/shopper.lua

interval = 0.5

function start(robot)
  robot.hp, robot.turns = 100, 0
  robot:request("CLGS_SHOP_REQ", {}, function(ack)
    assert(#ack.wares > 0, "the shop is empty")
    robot.wares = ack.wares
  end)
end

local function heal(robot)
  local delta = math.random(-300, 300)
  robot:request("CLGS_UPDATE_HP_REQ", { delta = delta }, function(ack)
    local want = math.min(math.max(robot.hp + delta, 0), 1000)
    robot.hp = ack.hp
    assert(ack.hp == want, "got " .. ack.hp .. " HP, want " .. want)
  end)
end

local function buy(robot)
  if not robot.wares then return end
  local ware = robot.wares[math.random(#robot.wares)]
  robot:request("CLGS_BUY_REQ", { item = ware.item, count = 1 }, function(ack)
    assert(ack.count >= 1 and ack.gold >= 0, "the purchase left no item, or a debt")
  end, function(code)
    return code == "NOT_ENOUGH_GOLD" -- bound to happen, so not an error
  end)
end

local function whisper(robot)
  local friend = robots[robot.index % #robots + 1]
  if friend == robot then return end
  local text = robot.name .. " says " .. robot.turns
  friend:expect("GSCL_CHAT_NOT", text)
  robot:request("CLGS_CHAT_REQ", { channel = "WHISPER", to = friend.name, text = text })
end

on("GSCL_CHAT_NOT", function(robot, push)
  if push.channel == "WHISPER" then
    assert(robot:arrived("GSCL_CHAT_NOT", push.text), "nobody whispered " .. push.text)
  end
end)

local function ping(robot)
  local payload = robot.name .. robot.turns
  robot:request("CLGS_PING_REQ", { payload = payload }, function(ack)
    assert(ack.payload == payload, "the ping came back changed")
  end)
end

local actions = { heal, ping, ping, whisper, ping, ping, buy, ping, ping, ping }

function turn(robot)
  robot.turns = robot.turns + 1
  actions[(robot.index + robot.turns) % #actions + 1](robot)
end
