# The method's own choice.
{}
