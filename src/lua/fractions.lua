-- Follows a script, which is `keyplan_call`. Redis drops the fraction of a number that a script
-- returns, so each `f64` of the result becomes a string.
--
-- `layouts` begins with that of the result. A layout is true for an `f64`. For a list or a map it
-- has the index of the layout of `each` item, and for a record that of each field in turn.
local function keep_fractions(value, layout)
  if layout == true and type(value) == 'number' then return string.format('%.17g', value) end
  if type(layout) == 'table' and type(value) == 'table' then
    for index, item in ipairs(value) do
      value[index] = keep_fractions(item, layouts[layout.each or layout[index]])
    end
  end
  return value
end
return keep_fractions(keyplan_call(), layouts[1])
