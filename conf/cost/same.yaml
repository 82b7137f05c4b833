# For cost_y: the same as cost.
{}
