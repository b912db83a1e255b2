-- Runs a scenario's scripts so that they can load nothing but source text from the game's folders.
-- The core has no io, os or package, so the loaders are its only way to files and to bytecode.

local compile = load

-- files: {name = {path, source}}. scripts: the names to run. functions: those that must then exist.
function retrorig_run(scenario, files, scripts, functions)
  retrorig_run = nil

  function load(chunk, name, _, env)
    return compile(chunk, name, "t", env or _G)
  end
  loadstring = load

  function loadfile(name)
    local file = files[tostring(name):gsub("^%./", "")] or files[name]
      or files[tostring(name):match("[^/]*$")]  -- A run's copy is not where the script was written.
    if not (file and file[2]) then
      return nil, tostring(name) .. " is not a .lua text file within the game's folders"
    end
    return load(file[2], "@" .. file[1])
  end

  function dofile(name)
    local chunk, fault = loadfile(name)
    if not chunk then error(fault, 2) end
    return chunk()
  end

  local whole, fault = pcall(function()
    for _, name in ipairs(scripts) do
      local chunk, syntax = loadfile(name)
      if not chunk then error(syntax, 0) end
      chunk()
    end
    for _, name in ipairs(functions) do
      if type(_G[name]) ~= "function" then
        error(scenario .. " calls " .. name .. ", which none of its scripts defines", 0)
      end
    end
  end)
  -- The core ignores a script that fails to load, so the fault is raised by what it calls next.
  for _, name in ipairs(whole and {} or functions) do
    _G[name] = function() error(tostring(fault), 0) end
  end
end
