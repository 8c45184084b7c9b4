-- README.md lies one folder above the notebook that it is made from.
local function from_root(path)
  return (FORMAT == "html" or path:match("^%a+:")) and path or "nbs/" .. path
end

function Link(link)
  -- nbdev links each definition to a public repository, and the project has none.
  if link.target:match("^/?blob/main/") then
    return {}
  end
  -- It also links any name in backticks to a definition of that name, which is often the wrong one.
  if link.target:match("^/api/") then
    return link.content
  end
  link.target = from_root(link.target)
  return link
end

-- This is what nbdev prints for a function that has no docstring.
function Emph(text)
  return pandoc.utils.stringify(text) == "Call self as a function." and {} or text
end

function Image(image)
  image.src = from_root(image.src)
  return image
end

-- Quarto fetches jQuery and RequireJS for any HTML output. Ours needs neither, and must work offline.
function Meta(meta)
  local function is_local(blocks)
    return not pandoc.write(pandoc.Pandoc(blocks), "html"):match('<script src="https://')
  end
  if meta["header-includes"] then
    meta["header-includes"] = meta["header-includes"]:filter(is_local)
  end
  return meta
end
