-- README.md lies one folder above the notebook that it is made from.
local function from_root(path)
  return path:match("^%a+:") and path or "nbs/" .. path
end

function Link(link)
  link.target = from_root(link.target)
  return link
end

function Image(image)
  image.src = from_root(image.src)
  return image
end
