-- Pays the points won less the points lost, until a knock-out or the bell.

local KNOCK_OUT = 100
local KNOCK_OUT_READS_AS = 20  -- The game writes 0xC0, which is no decimal number.
local points = {}
local paid

local function score(name)
  local read = data[name]
  local is_knock_out = read == KNOCK_OUT_READS_AS and (points[name] or 0) >= KNOCK_OUT - 2
  points[name] = is_knock_out and KNOCK_OUT or read
  return points[name]
end

function reward()
  local lead = score("score1") - score("score2")
  local gain = lead - (paid or lead)
  paid = lead
  return gain
end

function done()
  local best = math.max(score("score1"), score("score2"))
  return best == KNOCK_OUT or (data.minutes == 0 and data.seconds == 0)
end
